package render

import (
	"wake/ops/terminal"
	"wake/schemas/report"
)

var fateStyles = map[report.Fate]terminal.Style{report.PodStarts: terminal.Green, report.PodStops: terminal.Yellow, report.PodPending: terminal.Red}

// Plan says what would change, and what would become of pods.
func Plan(page *terminal.Page, plan *report.Plan) {
	page.Line(terminal.Bold.Text("Objects"))
	writes(page, plan.Writes)
	fates := map[report.Fate]int{}
	if len(plan.Pods) > 0 {
		page.Line()
		page.Line(terminal.Bold.Text("Pods"))
	}
	var rows [][]terminal.Span
	for _, pod := range plan.Pods {
		fates[pod.Fate]++
		where := pod.Reason
		if where == "" && pod.Node != "" {
			where = "on " + pod.Node
		}
		rows = append(rows, []terminal.Span{fateStyles[pod.Fate].Text("%-9s", pod.Fate), {Text: qualified(pod.Subject)}, {Text: where}})
	}
	page.Table("  ", rows)
	caveats(page, "Claims that would be deleted", plan.DeletedClaims)
	caveats(page, "Refused on the way", plan.Problems)
	page.Line()
	page.Linef("Pods: %d would start, %d stop and %d stay Pending. Events: %d would follow event %d. Nothing was changed.",
		fates[report.PodStarts], fates[report.PodStops], fates[report.PodPending], len(plan.Events)+plan.Hidden, plan.Base)
}

// PlanFailures says only why a plan fails.
func PlanFailures(page *terminal.Page, plan *report.Plan) {
	for _, w := range plan.Writes {
		if w.Action == report.Refused {
			page.Linef("%s would be refused: %s", qualified(w.Subject), w.Error)
		}
	}
	for _, pod := range plan.Pods {
		if pod.Fate == report.PodPending {
			page.Linef("%s would stay Pending: %s", qualified(pod.Subject), pod.Reason)
		}
	}
	caveats(page, "Refused on the way", plan.Problems)
}
