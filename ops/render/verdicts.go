package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"wake/ops/terminal"
	"wake/schemas/report"
)

// Tally counts verdicts. Its zero value has none.
type Tally struct {
	Decisions, Differ int

	// otherVersions counts the decisions of each reactor that has changed its version since.
	otherVersions map[string]int
}

// Add counts a verdict.
func (t *Tally) Add(v report.Verdict) {
	if t.Decisions++; !v.Same {
		t.Differ++
	}
	if who := formerReactor(v); who != "" {
		if t.otherVersions == nil {
			t.otherVersions = map[string]int{}
		}
		t.otherVersions[who]++
	}
}

func formerReactor(v report.Verdict) string {
	if v.Version == 0 || v.Version == v.RecordedVersion {
		return ""
	}
	return fmt.Sprintf("version %d of %s, which is now at version %d", v.RecordedVersion, v.Reactor, v.Version)
}

// Disagreement names a decision that did not come out the same.
func Disagreement(page *terminal.Page, v report.Verdict) {
	detail := cmp.Or(v.Problem, "it now decides otherwise")
	if who := formerReactor(v); who != "" {
		detail += "; made by " + who
	}
	page.Line(terminal.Red.Text("event %d differs: ", v.Event),
		terminal.Plain.Text("%s on %s, as of event %d: %s", v.Reactor, cmp.Or(terminal.Word(v.Key), "the cluster"), v.View, detail))
}

// Verdicts sums a check up.
func Verdicts(page *terminal.Page, t *Tally) {
	for _, who := range slices.Sorted(maps.Keys(t.otherVersions)) {
		page.Linef("%s made by %s", counted(t.otherVersions[who], "decision"), who)
	}
	style := terminal.Green
	if t.Differ > 0 {
		style = terminal.Red
	}
	page.Line(style.Text("%d decisions, %d differ", t.Decisions, t.Differ))
}
