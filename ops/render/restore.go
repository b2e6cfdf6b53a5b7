package render

import (
	"wake/ops/terminal"
	"wake/schemas/report"
)

// Restoration says what a restore did, or would do.
func Restoration(page *terminal.Page, r *report.Restoration) {
	verdict := "Restored to"
	switch refused := report.AnyRefused(r.Writes); {
	case refused && r.Applied:
		verdict = "Only partly restored to"
	case refused:
		verdict = "Nothing was changed. It cannot be restored to"
	case !r.Applied:
		verdict = "Dry run: this would restore to"
	}
	page.Line(terminal.Bold.Text("%s event %d, %s", verdict, r.To.Seq, page.Time(r.To.Time.Time)))
	writes(page, r.Writes)
	caveats(page, "Not brought back", r.Caveats)
}
