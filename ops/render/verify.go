package render

import (
	"wake/ops/terminal"
	"wake/schemas/report"
)

// Verification says what a check of the cluster, or else of an export, found.
func Verification(page *terminal.Page, v *report.Verification, cluster bool) {
	if v.Problem != "" {
		page.Line(terminal.Red.Text("FAILED: %s", v.Problem))
		return
	}
	page.Line(terminal.Green.Text("OK"), terminal.Plain.Text(": events %d to %d form an unbroken chain.", v.First, v.Head))
	if cluster && v.First > 1 {
		page.Linef("The events before have been trimmed, and the checkpoint that stands in for them has the digest on record.")
	}
	if cluster {
		page.Linef("Every sealed value opens or was forgotten, and the projections equal a rebuild.")
	}
	if v.Extends != 0 {
		page.Linef("The hash given is that of event %d, so history has only been extended since.", v.Extends)
	}
	page.Linef("Head: event %d, %s", v.Head, page.Time(v.Time.Time))
	page.Linef("Hash: %s", v.Hash)
}
