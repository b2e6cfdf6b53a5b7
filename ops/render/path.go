package render

import (
	"slices"
	"strings"

	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

func (t telling) path(hops []report.Hop) {
	if len(hops) == 0 {
		return
	}
	t.heading("Path of a request")
	var rows [][]terminal.Span
	for _, hop := range hops {
		words := strings.Join(slices.DeleteFunc([]string{hop.Says, hop.Cause}, func(s string) bool { return s == "" }), "; ")
		if hop.Subject != (event.Subject{}) {
			words = strings.TrimSuffix(t.name(hop.Subject)+": "+words, ": ")
		}
		rows = append(rows, []terminal.Span{hopMark(hop.Severity), terminal.Plain.Text("%s%s", strings.Repeat("  ", hop.Depth), words)})
	}
	t.page.Table("  ", rows)
}

func hopMark(severity report.Severity) terminal.Span {
	switch severity {
	case "":
		return terminal.Dim.Text("ok")
	case report.SeverityStuck:
		return terminal.Red.Text("BROKEN")
	default:
		return terminal.Yellow.Text("%s", severity)
	}
}
