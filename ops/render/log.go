package render

import (
	"fmt"

	"wake/ops/terminal"
	"wake/schemas/event"
)

// Log gives events a line each. It shows them as they arrive, so its columns have widths of their own.
type Log struct {
	Page *terminal.Page
	// Namespaces keeps each subject's namespace.
	Namespaces bool
	// Shown counts the events so far.
	Shown int
}

// Add shows an event, under the heading if it is the first.
func (l *Log) Add(ev *event.Event) {
	const columns = "%-6s %-23s %-6s %-27s %-21s %-42s %s"
	if l.Shown++; l.Shown == 1 {
		l.Page.Linef(columns, "SEQ", "TIME", "CAUSE", "TYPE", "ACTOR", "OBJECT", "REASON")
	}
	cause, name := "-", objectName(ev.Subject)
	if ev.Cause != 0 {
		cause = ev.Cause.String()
	}
	if l.Namespaces {
		name = qualified(ev.Subject)
	}
	l.Page.Linef(columns, ev.ID, l.Page.Time(ev.Time.Time), cause, typeName(ev.Type), terminal.Word(ev.Actor), name, explanation(ev))
}

// explanation is an event's reason or else how its request came. A reason never hides an impersonator.
func explanation(ev *event.Event) string {
	if request := ev.Data.Request; request != nil && request.Impersonator != "" && ev.Data.Reason != "" {
		return fmt.Sprintf("%s, impersonated by %s", ev.Data.Reason, request.Impersonator)
	}
	return ev.Explanation()
}
