package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"wake/schemas/event"
)

const (
	// noteUnhealthy is the type of the note of a failed probe.
	noteUnhealthy = "Unhealthy"
	// postStartFailed is how the note of a failed hook begins.
	postStartFailed = "PostStartHook failed"
)

const (
	// maxNotes bounds the notes that wait for a report.
	maxNotes = 16
	// maxMessage bounds, in bytes, text that comes from a container or a registry.
	maxMessage = 2048
)

func clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxMessage)], "\uFFFD")
}

func notice(reason, format string, args ...any) event.Notice {
	return event.Notice{Reason: reason, Message: clip(fmt.Sprintf(format, args...))}
}

func warning(reason, format string, args ...any) event.Notice {
	n := notice(reason, format, args...)
	n.Warning = true
	return n
}

func (m member) notice(reason, format string, args ...any) event.Notice {
	n := notice(reason, format, args...)
	n.FieldPath = m.fieldPath()
	return n
}

func (m member) warning(reason, format string, args ...any) event.Notice {
	n := m.notice(reason, format, args...)
	n.Warning = true
	return n
}

func (s *State) note(n event.Notice) {
	if len(s.Notes) < maxNotes && !slices.Contains(s.Notes, n) {
		s.Notes = append(s.Notes, n)
	}
}

// startNotices tell how a run began.
func (m member) startNotices(now time.Time) []event.Notice {
	var notices []event.Notice
	if m.Run.Pulled != "" {
		notices = append(notices, m.notice("Pulled", "%s", m.Run.Pulled))
	}
	notices = append(notices, m.notice("Created", "Created container: %s", m.spec.Name))
	if m.Run.Exit == nil || m.Run.Exit.Reason != reasonStartError {
		started := m.notice("Started", "Started container %s", m.spec.Name)
		if timing := m.Run.Timing; timing != (event.Timing{}) {
			timing.Running = event.MicrosOf(now.Sub(m.Run.StartedAt))
			started.Timing = &timing
		}
		notices = append(notices, started)
	}
	return notices
}
