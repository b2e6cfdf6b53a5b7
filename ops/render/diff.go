package render

import (
	"strings"

	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

var diffStyles = map[byte]terminal.Style{'@': terminal.Cyan, '-': terminal.Red, '+': terminal.Green}

// Difference gives one object's part of a unified diff.
func Difference(page *terminal.Page, d report.Difference) {
	name := terminal.Word(event.Subject{Resource: d.Resource, Namespace: d.Namespace, Name: d.Name}.String())
	if d.Change == report.ObjectReplaced {
		page.Line(terminal.Yellow.Text("%s was deleted, and created again", name))
	}
	if d.Forgotten {
		page.Line(terminal.Yellow.Text("%s was %s, and its values cannot be compared: a version was forgotten", name, written(d)))
	}
	if d.Hunks == "" {
		return
	}
	side := func(mark string, v *report.ObjectVersion) {
		if v == nil {
			page.Line(terminal.Bold.Text("%s /dev/null", mark))
		} else {
			page.Line(terminal.Bold.Text("%s %s", mark, name), terminal.Dim.Text("  (event %d, %s)", v.Event, page.Time(v.Time)))
		}
	}
	side("---", d.From)
	side("+++", d.To)
	for line := range strings.Lines(d.Hunks) {
		page.Line(terminal.Span{Style: diffStyles[line[0]], Text: strings.TrimSuffix(line, "\n")})
	}
}

func written(d report.Difference) string {
	if d.Change == report.ObjectChanged {
		return "written"
	}
	return string(d.Change)
}

// Uncompared names the resources that a diff had to leave out, if any.
func Uncompared(page *terminal.Page, resources []string) {
	if len(resources) > 0 {
		page.Line(terminal.Yellow.Text("Not compared, as you may not list them: %s", strings.Join(resources, ", ")))
	}
}
