package render

import (
	"wake/ops/terminal"
	"wake/schemas/report"
)

// Blame gives a line to each field. Who comes first, so that no value can pass for an author.
func Blame(page *terminal.Page, b *report.Blame) {
	if d := b.Deleted; d != nil {
		page.Line(terminal.Yellow.Text("%s has been gone since %s (event %d). These were its last fields.", objectName(b.Subject), page.Time(d.Time), d.Event))
	}
	if b.Forgotten {
		page.Line(terminal.Yellow.Text("Its keys and values were forgotten."))
	}
	if b.Trimmed != 0 {
		page.Line(terminal.Yellow.Text("The log has been trimmed up to event %d, and with it the versions before the oldest here.", b.Trimmed))
	}
	if len(b.Fields) == 0 {
		page.Linef("%s has no fields besides its metadata and status.", objectName(b.Subject))
		return
	}
	rows := [][]terminal.Span{{terminal.Dim.Text("EVENT"), terminal.Dim.Text("TIME"), terminal.Dim.Text("ACTOR"), terminal.Dim.Text("FIELD")}}
	for _, f := range b.Fields {
		seq, who, value := f.Event.String(), terminal.Word(f.Actor), "(hidden)"
		if f.OrEarlier {
			seq += " or earlier"
		}
		if f.OnBehalfOf != "" {
			who += " for " + terminal.Word(f.OnBehalfOf)
		}
		if f.Value != nil {
			value = excerpt(fieldText(f.Value), 0)
		}
		rows = append(rows, []terminal.Span{
			terminal.Dim.Text("%s", seq), terminal.Dim.Text("%s", page.Time(f.Time)), terminal.Cyan.Text("%s", who), {Text: f.Path + ": " + value},
		})
	}
	page.Table("", rows)
}
