package client

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"wake/ops/terminal"
	"wake/schemas/event"
)

// Lines formats events for people, one a line. It prints them as they arrive, so its columns have widths of their own.
type Lines struct {
	// Zone is where the reader is.
	Zone *time.Location
	// Namespaces keeps each subject's namespace.
	Namespaces bool
}

const lineFormat = "%-6s %-23s %-6s %-27s %-21s %-42s %s"

// Heading names the columns.
func (Lines) Heading() string {
	return fmt.Sprintf(lineFormat, "SEQ", "TIME", "CAUSE", "TYPE", "ACTOR", "OBJECT", "REASON")
}

// Format gives the line for one encoded event.
func (l Lines) Format(encoded []byte) (string, error) {
	var ev event.Event
	if err := json.Unmarshal(encoded, &ev); err != nil {
		return "", fmt.Errorf("the server sent what is not an event: %w", err)
	}
	cause := "-"
	if ev.Cause != 0 {
		cause = ev.Cause.String()
	}
	if ev.Subject.Resource, _, _ = strings.Cut(ev.Subject.Resource, "."); !l.Namespaces {
		ev.Subject.Namespace = ""
	}
	line := fmt.Sprintf(lineFormat, ev.ID, ev.Time.In(l.Zone).Format("2006-01-02 15:04:05.000"), cause,
		terminal.Word(strings.TrimPrefix(ev.Type, event.TypePrefix)), terminal.Word(ev.Actor), terminal.Word(ev.Subject.String()), terminal.Printable(ev.Explanation()))
	return strings.TrimRight(line, " "), nil
}
