package render

import (
	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

// verdict is the gravest finding in one line.
func (t telling) verdict(f report.Finding) terminal.Span {
	name := t.name(t.about)
	switch {
	case f.Stage == report.StageFailed && f.Subject == t.about:
		return terminal.Red.Text("%s has failed: %s", name, f.Cause)
	case f.Severity == report.SeverityStuck:
		return terminal.Red.Text("%s is stuck (%s): %s", name, f.Stage, f.Cause)
	case f.Severity == report.SeverityWaiting:
		return terminal.Bold.Text("%s is waiting (%s): %s", name, f.Stage, f.Cause)
	}
	return terminal.Yellow.Text("%s needs a look (%s): %s", name, f.Stage, f.Cause)
}

func (t telling) finding(f report.Finding) {
	var rows [][]terminal.Span
	row := func(label string, text terminal.Span) {
		rows = append(rows, []terminal.Span{terminal.Dim.Text("%s", label), text})
	}
	t.heading("Stage: %s", f.Stage)
	switch where := t.name(f.Subject); {
	case f.Subject == event.Subject{}:
	case f.Others > 0:
		row("Where", terminal.Plain.Text("%s, and %d more like it", where, f.Others))
	default:
		row("Where", terminal.Span{Text: where})
	}
	row("Cause", terminal.Span{Text: f.Cause})
	if by := f.SourceEvent; by != nil && by.Trimmed {
		row("Who", terminal.Yellow.Text("event %d, which has been trimmed", by.ID))
	} else if by != nil && by.Hidden {
		row("Who", terminal.Plain.Text("event %d, which is hidden from you", by.ID))
	} else if by != nil {
		row("Who", terminal.Plain.Text("%s %s, in event %d", t.deed(*by, "it"), t.ago(by.Event.Time.Time), by.ID))
	}
	switch log := f.Log; {
	case log == nil:
	case log.Unavailable != "":
		row("Log", terminal.Dim.Text("not shown: %s", log.Unavailable))
	case len(log.Lines) == 0:
		row("Log", terminal.Dim.Text("it printed nothing"))
	default:
		label := "Log"
		for _, line := range log.Lines {
			row(label, terminal.Plain.Text("| %s", line))
			label = ""
		}
	}
	row("Next", terminal.Span{Text: f.Next})
	t.page.Table("  ", rows)
}
