package render

import (
	"wake/ops/terminal"
	"wake/schemas/report"
)

// Token shows the token alone, so that a script can take it.
func Token(page *terminal.Page, t *report.Token) { page.Linef("%s", t.Token) }

// Removal shows what was removed of a machine.
func Removal(page *terminal.Page, r *report.Removal) {
	if r.Revoked != 0 {
		page.Linef("Revoked %s (event %d).", r.Name, r.Revoked)
	}
	if r.NodeDeleted != 0 {
		page.Linef("Deleted node/%s (event %d).", r.Name, r.NodeDeleted)
	}
}
