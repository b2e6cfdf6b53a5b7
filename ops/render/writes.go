package render

import (
	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

var actionStyles = map[report.Action]terminal.Style{
	report.Create: terminal.Green, report.Update: terminal.Yellow, report.Unchanged: terminal.Dim, report.Refused: terminal.Red,
}

// writes gives each object a line, with its changes and whatever the API said of it below.
func writes(page *terminal.Page, all []report.Write) {
	const indent = "               "
	for _, w := range all {
		line := []terminal.Span{actionStyles[w.Action].Text("  %-9s", w.Action), terminal.Plain.Text("  %s", qualified(w.Subject))}
		if w.Event != 0 {
			line = append(line, terminal.Dim.Text("  event %d", w.Event))
		}
		page.Line(line...)
		for _, change := range w.Changes {
			page.Linef("%s%s", indent, Change(change))
		}
		for _, warning := range w.Warnings {
			page.Line(terminal.Yellow.Text("%swarning: %s", indent, warning))
		}
		if w.Error != "" {
			page.Line(terminal.Red.Text("%s%s", indent, w.Error))
		}
	}
}

func caveats(page *terminal.Page, heading string, all []report.Caveat) {
	if len(all) == 0 {
		return
	}
	page.Line()
	page.Line(terminal.Bold.Text("%s", heading))
	for _, c := range all {
		if c.Subject == (event.Subject{}) {
			page.Linef("  %s", c.Message)
		} else {
			page.Linef("  %s: %s", qualified(c.Subject), c.Message)
		}
	}
}
