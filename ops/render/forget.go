package render

import (
	"wake/ops/terminal"
	"wake/schemas/report"
)

// Forgetting says which versions of a Secret lost their values or, if no event records that yet, would.
func Forgetting(page *terminal.Page, f *report.Forgetting) {
	switch name := qualified(f.Subject); {
	case len(f.Versions) == 0:
		page.Linef("%s has no past version left to forget.", name)
	case f.Event == 0:
		page.Linef("This destroys, for good, the values of %s at events %v.", name, f.Versions)
	default:
		page.Linef("The values of %s at events %v are destroyed. Event %d records it.", name, f.Versions, f.Event)
	}
	if f.Spared != 0 {
		page.Linef("The current version, from event %d, is spared.", f.Spared)
	}
}
