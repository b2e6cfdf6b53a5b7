package render

import (
	"strings"

	"wake/ops/terminal"
	"wake/schemas/report"
)

// Rollouts lists a workload's, and marks where its name passed to another.
func Rollouts(page *terminal.Page, all []report.Rollout) {
	var heading []terminal.Span
	for _, name := range []string{"REVISION", "REQUEST", "TIME", "AUTHOR", "OUTCOME", "AFTER", "IMAGES"} {
		heading = append(heading, terminal.Dim.Text("%s", name))
	}
	rows := [][]terminal.Span{heading}
	for i, r := range all {
		if i > 0 && r.UID != all[i-1].UID {
			rows = append(rows, []terminal.Span{terminal.Dim.Text("(deleted, and created again)")})
		}
		lasted := "-"
		if r.End != nil {
			lasted = elapsed(r.End.Time.Sub(r.Request.Time))
		}
		rows = append(rows, []terminal.Span{
			terminal.Plain.Text("%d", r.Revision), {Text: r.Request.Event.String()}, {Text: page.Time(r.Request.Time)},
			{Text: terminal.Word(r.Request.Actor)}, outcomeStyle(r.Outcome).Text("%s", outcomeWords(&r)), {Text: lasted}, {Text: strings.Join(r.Images, ",")},
		})
	}
	page.Table("", rows)
}

func outcomeWords(r *report.Rollout) string {
	if r.Stalled && r.Outcome != report.RolloutStalled {
		return "stalled, then " + string(r.Outcome)
	}
	return string(r.Outcome)
}

func outcomeStyle(outcome report.RolloutOutcome) terminal.Style {
	switch outcome {
	case report.RolloutCompleted:
		return terminal.Green
	case report.RolloutStalled:
		return terminal.Red
	default:
		return terminal.Yellow
	}
}
