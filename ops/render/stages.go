package render

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"wake/ops/terminal"
	"wake/schemas/report"
)

type stageWords struct {
	stage   report.RolloutStage
	meaning string
}

// rolloutStages are in the order in which a pod goes through them.
var rolloutStages = []stageWords{
	{report.StageScheduling, "finding a node"},
	{report.StageSetup, "volumes, configuration and the sandbox"},
	{report.StageInit, "init containers running"},
	{report.StagePull, "getting images"},
	{report.StageCreate, "creating containers"},
	{report.StageNetwork, "waiting for the pod's network"},
	{report.StageStart, "starting containers"},
	{report.StageReadiness, "running, and not yet ready"},
	{report.StageRouting, "ready, and not yet an endpoint"},
	{report.StageDraining, "taking old pods out of their Services"},
	{report.StageStopping, "waiting for pods to stop"},
	{report.StagePaused, "the rollout was paused"},
	{report.StageMinReady, "ready, and not yet counted as available"},
	{report.StageOther, "reactors at work, or pods that are not listed"},
}

// podStages is a table with a column for each stage that one of the pods went through.
func podStages(page *terminal.Page, title string, pods []report.RolloutPod) {
	if len(pods) == 0 {
		return
	}
	rows := [][]terminal.Span{{terminal.Dim.Text("POD"), terminal.Dim.Text("NODE")}}
	for _, pod := range pods {
		rows = append(rows, []terminal.Span{{Text: terminal.Word(pod.Name)}, {Text: cmp.Or(terminal.Word(pod.Node), "-")}})
	}
	column := func(name string, counts func(report.RolloutSpan) bool) {
		if !slices.ContainsFunc(pods, func(pod report.RolloutPod) bool { return slices.ContainsFunc(pod.Stages, counts) }) {
			return
		}
		rows[0] = append(rows[0], terminal.Dim.Text("%s", strings.ToUpper(name)))
		for i, pod := range pods {
			rows[i+1] = append(rows[i+1], stageCell(pod, counts))
		}
	}
	for _, s := range rolloutStages {
		column(string(s.stage), func(span report.RolloutSpan) bool { return span.Stage == s.stage })
	}
	column("total", func(report.RolloutSpan) bool { return true })
	for i, pod := range pods {
		rows[i+1] = append(rows[i+1], podRemark(pod))
	}
	rows[0] = append(rows[0], terminal.Span{})
	page.Line()
	page.Line(terminal.Bold.Text("%s", title))
	page.Table("  ", rows)
}

func stageCell(pod report.RolloutPod, counts func(report.RolloutSpan) bool) terminal.Span {
	var total time.Duration
	for _, span := range pod.Stages {
		if counts(span) {
			total += span.End.Sub(span.Start)
		}
	}
	if total == 0 {
		return terminal.Span{Text: "-"}
	}
	return terminal.Span{Text: elapsed(total)}
}

func podRemark(pod report.RolloutPod) terminal.Span {
	switch i := slices.IndexFunc(pod.Stages, func(span report.RolloutSpan) bool { return span.Unfinished }); {
	case i < 0:
		return terminal.Span{}
	case i == len(pod.Stages)-1 && pod.Deleted == 0:
		return terminal.Yellow.Text("still in %s", pod.Stages[i].Stage)
	default:
		return terminal.Yellow.Text("deleted in %s", pod.Stages[i].Stage)
	}
}

func timeSpent(page *terminal.Page, r *report.Replay) {
	const barWidth = 20
	whole := r.Until.Sub(r.Request.Time)
	var rows [][]terminal.Span
	for _, spent := range r.Spent {
		if spent.Micros.Duration() < whole/1000 {
			break
		}
		share, meaning := spent.Micros.Duration().Seconds()/whole.Seconds(), ""
		if i := slices.IndexFunc(rolloutStages, func(s stageWords) bool { return s.stage == spent.Stage }); i >= 0 {
			meaning = rolloutStages[i].meaning
		}
		rows = append(rows, []terminal.Span{
			{Text: string(spent.Stage)}, {Text: elapsed(spent.Micros.Duration())}, terminal.Plain.Text("%3.0f%%", 100*share),
			terminal.Cyan.Text("%s", strings.Repeat("█", int(share*barWidth+0.5))), terminal.Dim.Text("%s", meaning),
		})
	}
	if len(rows) > 0 {
		page.Line()
		page.Line(terminal.Bold.Text("Where the time went"))
		page.Table("  ", rows)
	}
}
