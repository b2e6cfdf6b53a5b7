package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"wake/ops/terminal"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Why leads with the answer, and goes on to a request's path, the chain of causes, the restarts, and each finding with its next step.
func Why(page *terminal.Page, w *report.Why, now time.Time) {
	if w.At != nil {
		now = w.At.Time.Time
		page.Line(terminal.Dim.Text("As of event %d, at %s:", w.At.Seq, page.Time(now)))
	}
	t := telling{page, w.Subject, now}
	end, root := w.Chain[len(w.Chain)-1], w.Chain[0]
	turn := report.Milestone{Turn: w.Turn, ID: end.ID, Root: root}
	if !end.Trimmed {
		turn.Time = end.Event.Time.Time
	}
	fate := t.fate(t.name(w.Subject), turn)
	if len(w.Findings) > 0 && w.Findings[0].Severity != report.SeverityHint {
		page.Line(t.verdict(w.Findings[0]))
		page.Line(terminal.Plain.Text("%s", fate))
	} else {
		page.Line(terminal.Bold.Text("%s", fate))
	}
	if ev := end.Event; w.Turn == report.TurnChanged && ev != nil && ev.Data.Reason != "" && root.ID != end.ID {
		page.Linef("%s did that: %s.", terminal.Word(ev.Actor), ev.Data.Reason)
	}
	for _, m := range w.Earlier {
		what := "It"
		if m.Turn == report.TurnDeleted {
			what = "An earlier one of that name"
		}
		page.Linef("%s", t.fate(what, m))
	}
	for _, m := range w.Mutations {
		page.Linef("When it was made, the %s.", mutation(m))
	}
	if w.Trimmed != 0 {
		page.Line(terminal.Yellow.Text("The log has been trimmed up to event %d; what befell it until then is in the archives.", w.Trimmed))
	}
	t.path(w.Path)
	t.chain(w.Chain)
	t.restarts(w.Restarts, w.RestartCount, w.Trimmed != 0)
	for _, f := range w.Findings {
		t.finding(f)
	}
}

// telling is an answer about one object being written.
type telling struct {
	page  *terminal.Page
	about event.Subject
	now   time.Time
}

// name is an object as kubectl takes it, with its namespace if that is not the one in question.
func (t telling) name(s event.Subject) string {
	text := spokenName(s)
	if s.Namespace != "" && s.Namespace != t.about.Namespace {
		text += " in namespace " + s.Namespace
	}
	return text
}

func (t telling) ago(then time.Time) string {
	return duration.HumanDuration(max(t.now.Sub(then), 0)) + " ago"
}

// fate is a sentence on a turn.
func (t telling) fate(what string, m report.Milestone) string {
	turn, at, root := m.Turn, m.Time, m.Root
	verb := "was " + string(turn)
	if turn == report.TurnDeleting {
		verb = "is being deleted, as was asked"
	}
	if at.IsZero() || (root.ID == m.ID && root.Trimmed) {
		return fmt.Sprintf("%s %s in event %d, which has been trimmed.", what, verb, m.ID)
	}
	if root.ID == m.ID && (root.Event.Data.Request != nil || turn != report.TurnRestarted) {
		return fmt.Sprintf("%s %s by %s %s%s.", what, verb, terminal.Word(root.Event.Actor), t.ago(at), gist(root.Changes))
	}
	itself := "it"
	if turn == report.TurnMade { // a StatefulSet's pod follows from the end of another of its name
		itself = "the one before it"
	}
	return fmt.Sprintf("%s %s %s, because %s.", what, verb, t.ago(at), t.deed(root, itself))
}

// deed says who did what in a root event or, if it was nobody's request, what happened.
// It calls an object with the name in question itself.
func (t telling) deed(root report.Link, itself string) string {
	if root.Hidden {
		return fmt.Sprintf("of event %d, which is hidden from you", root.ID)
	} else if root.Trimmed {
		return fmt.Sprintf("of event %d, which has been trimmed", root.ID)
	}
	ev := root.Event
	switch surprise := ev.Data.Request == nil && ev.Data.Reason != "" && !strings.HasSuffix(ev.Type, event.Created); {
	case surprise && ev.Subject == t.about:
		return ev.Data.Reason
	case surprise:
		return fmt.Sprintf("of %s: %s", t.name(ev.Subject), ev.Data.Reason)
	}
	verb := "changed"
	switch {
	case ev.Data.Request != nil && ev.Data.Request.Subresource == "eviction":
		verb = "evicted"
	case ev.Data.Op == event.Delete, strings.HasSuffix(ev.Type, event.DeletionRequested):
		verb = "deleted"
	case strings.HasSuffix(ev.Type, event.Created):
		verb = "created"
	}
	object := t.name(ev.Subject)
	if ev.Subject == t.about {
		object = itself
	}
	return fmt.Sprintf("%s %s %s%s", terminal.Word(ev.Actor), verb, object, gist(root.Changes))
}

// gist is the first of some changes, with one to the spec before one to metadata.
func gist(changes []report.FieldChange) string {
	if len(changes) == 0 {
		return ""
	}
	first := max(0, slices.IndexFunc(changes, func(c report.FieldChange) bool { return !strings.HasPrefix(c.Path, "metadata.") }))
	if len(changes) == 1 {
		return " (" + Change(changes[first]) + ")"
	}
	return fmt.Sprintf(" (%s, and %d more)", Change(changes[first]), len(changes)-1)
}

func (t telling) heading(format string, args ...any) {
	t.page.Line()
	t.page.Line(terminal.Bold.Text(format, args...))
}

func (t telling) chain(links []report.Link) {
	const indent, mostChanges = "  ", 10
	t.heading("Chain of causes")
	rows := make([][]terminal.Span, len(links))
	for i, link := range links {
		rows[i] = []terminal.Span{terminal.Dim.Text("%d", link.ID), terminal.Yellow.Text("hidden: you may not read its object")}
		if link.Trimmed {
			rows[i][1] = terminal.Yellow.Text("trimmed")
		} else if ev := link.Event; ev != nil {
			rows[i] = append(rows[i][:1], terminal.Dim.Text("%s", t.page.Time(ev.Time.Time)), terminal.Cyan.Text("%s", terminal.Word(ev.Actor)),
				terminal.Plain.Text("%s %s", typeName(ev.Type), t.name(ev.Subject)))
		}
	}
	under := indent + strings.Repeat(" ", len(links[len(links)-1].ID.String())+4)
	for i, row := range terminal.Columns(rows) {
		link := links[i]
		if link.AfterGap {
			t.page.Line(terminal.Dim.Text("%s… more links; `wake log --root %d` has them all", indent, links[0].ID))
		}
		if t.page.Line(append([]terminal.Span{{Text: indent}}, row...)...); link.Event == nil {
			continue
		}
		if words := explanation(link.Event); words != "" {
			t.page.Line(terminal.Dim.Text("%s%s%s", under, words, command(link.Event.Data.Request)))
		}
		if admission := link.Event.Data.Admission; admission != nil {
			for _, m := range admission.Mutations {
				t.page.Linef("%s%s", under, mutation(m))
			}
		}
		for _, change := range link.Changes[:min(len(link.Changes), mostChanges)] {
			t.page.Linef("%s%s", under, Change(change))
		}
		if more := len(link.Changes) - mostChanges; more > 0 {
			t.page.Linef("%sand %d more; `%s` shows them all", under, more, diffCommand(link.Event))
		}
	}
}

// diffCommand shows what an event did to its object, whatever the reader's own namespace is.
func diffCommand(ev *event.Event) string {
	line := fmt.Sprintf("wake diff %d %d", ev.ID-1, ev.ID)
	if ev.Subject.Namespace == "" {
		return line + " -A"
	}
	return line + " -n " + ev.Subject.Namespace
}

// command is what a client said that it was running, for which nothing vouches.
func command(request *event.Request) string {
	if request == nil || request.Hints.Command == "" {
		return ""
	}
	return fmt.Sprintf("; the client says %q", request.Hints.Command)
}

func (t telling) restarts(restarts []report.Restart, total int, trimmed bool) {
	switch {
	case total == 0:
		return
	case len(restarts) < total && trimmed:
		t.heading("Restarts: %d of %d; --restarts lists any more that are still on the log", len(restarts), total)
	case len(restarts) < total:
		t.heading("Restarts: %d of %d; --restarts lists more", len(restarts), total)
	default:
		t.heading("Restarts: %d", total)
	}
	var rows [][]terminal.Span
	for _, r := range restarts {
		reason := r.Reason
		if r.Root.ID != r.Exit {
			reason += ", because " + t.deed(r.Root, "it")
		}
		rows = append(rows, []terminal.Span{
			terminal.Dim.Text("%d", r.ID), terminal.Dim.Text("%s", t.page.Time(r.Time)), terminal.Plain.Text("%s #%d", r.Container, r.Count), {Text: reason},
		})
	}
	t.page.Table("  ", rows)
}
