package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Replay tells the story of a rollout. Before each line of the timeline it calls reach, which may hold it back.
func Replay(page *terminal.Page, r *report.Replay, reach func(time.Time) error) error {
	page.Line(terminal.Bold.Text("%s, revision %d: ", objectName(r.Subject), r.Revision), outcomeStyle(r.Outcome).Text("%s", rolloutFate(r)))
	if r.Gone && r.Outcome != report.RolloutDeleted {
		page.Line(terminal.Yellow.Text("The object that had this rollout has since been deleted."))
	}
	page.Linef("Requested by %s", requester(page, r.Request))
	if r.Origin != nil {
		page.Linef("because of %s on %s by %s", typeName(r.Origin.Type), objectName(r.Origin.Subject), requester(page, *r.Origin))
	}
	if strings.HasSuffix(r.Request.Type, event.Created) {
		page.Linef("  created with %s", strings.Join(r.Images, ", "))
	} else {
		for _, change := range r.Changes {
			page.Linef("  %s", Change(change))
		}
	}
	if err := timeline(page, r, reach); err != nil {
		return err
	}
	podStages(page, "New pods", r.NewPods)
	podStages(page, "Old pods", r.OldPods)
	timeSpent(page, r)
	if r.Hidden > 0 || r.Truncated {
		page.Line()
	}
	Omissions(page, r)
	return page.Err()
}

// Omissions says what a replay leaves out, if anything.
func Omissions(page *terminal.Page, r *report.Replay) {
	if Hidden(page, r.Hidden); r.Truncated {
		page.Line(terminal.Yellow.Text("There is more than one timeline holds; `wake log KIND/NAME` has the rest."))
	}
}

// Hidden says how many events were left out for want of permission, if any.
func Hidden(page *terminal.Page, events int) {
	if events > 0 {
		page.Line(terminal.Yellow.Text("Left out: %s that you may not read.", counted(events, "event")))
	}
}

func rolloutFate(r *report.Replay) string {
	lasted := elapsed(r.Until.Sub(r.Request.Time))
	switch {
	case r.End == nil:
		return fmt.Sprintf("%s, %s after the request", r.Outcome, lasted)
	case r.Outcome == report.RolloutCompleted:
		return "completed in " + lasted
	}
	return fmt.Sprintf("%s by %s after %s", outcomeWords(&r.Rollout), terminal.Word(r.End.Actor), lasted)
}

func requester(page *terminal.Page, step report.RolloutStep) string {
	who := terminal.Word(step.Actor)
	if step.Request != nil && step.Request.Impersonator != "" {
		who += ", impersonated by " + terminal.Word(step.Request.Impersonator) + ","
	}
	return fmt.Sprintf("%s at %s (event %d)", who, page.Time(step.Time), step.Event)
}

func timeline(page *terminal.Page, r *report.Replay, reach func(time.Time) error) error {
	steps := slices.DeleteFunc(slices.Clone(r.Steps), func(step report.RolloutStep) bool { return step.Routine })
	rows := make([][]terminal.Span, len(steps))
	for i, step := range steps {
		style, mark := terminal.Plain, ""
		if step.Aside {
			style, mark = terminal.Yellow, "*"
		}
		rows[i] = []terminal.Span{
			terminal.Dim.Text("  +%s", elapsed(step.Time.Sub(r.Request.Time))), terminal.Dim.Text("%d", step.Event),
			style.Text("%s%s", typeName(step.Type), mark), {Text: objectName(step.Subject)}, {Text: stepWords(step)},
		}
	}
	heading := "Timeline"
	if slices.ContainsFunc(steps, func(step report.RolloutStep) bool { return step.Aside }) {
		heading += " (* did not follow from the request)"
	}
	page.Line()
	page.Line(terminal.Bold.Text("%s", heading))
	for i, line := range terminal.Columns(rows) {
		if err := cmp.Or(page.Err(), reach(steps[i].Time)); err != nil {
			return err
		}
		page.Line(line...)
	}
	return nil
}

func stepWords(step report.RolloutStep) string {
	var words []string
	if step.Request != nil {
		words = append(words, step.Request.Verb+" by "+terminal.Word(step.Actor))
	}
	if step.Reason != "" {
		words = append(words, step.Reason)
	}
	for _, change := range step.Changes[:min(len(step.Changes), 2)] {
		words = append(words, Change(change))
	}
	if len(step.Changes) > 2 {
		words = append(words, fmt.Sprintf("and %d more", len(step.Changes)-2))
	}
	return strings.Join(words, "; ")
}
