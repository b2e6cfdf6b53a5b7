package client

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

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
		word(strings.TrimPrefix(ev.Type, event.TypePrefix)), word(ev.Actor), word(ev.Subject.String()), Printable(reason(&ev)))
	return strings.TrimRight(line, " "), nil
}

func reason(ev *event.Event) string {
	request := ev.Data.Request
	if request == nil || ev.Data.Reason != "" {
		return ev.Data.Reason
	}
	text := strings.TrimSpace(request.Verb + " " + request.Subresource)
	if request.Address != "" {
		text += " from " + request.Address
	}
	if request.Impersonator != "" {
		text += ", impersonated by " + request.Impersonator
	}
	return text
}

// word quotes a value that could otherwise pass for several columns.
func word(text string) string {
	if strings.Contains(text, " ") || Printable(text) != text {
		return strconv.Quote(text)
	}
	return text
}

// Printable escapes whatever a terminal would act on instead of showing, so that text cannot forge a line or hide one.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
