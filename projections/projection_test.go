package projections_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/events"
	"wake/projections"
	"wake/projections/view"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// script is a log written by hand, with the state that a plain map had after each event.
type script struct {
	messages []*events.Message
	states   []map[string]string
}

func (s *script) add(op event.Op, k *kind.Kind, obj kind.Object, notices ...event.Notice) event.Seq {
	seq := event.Seq(len(s.messages) + 1)
	state := map[string]string{}
	if seq > 1 {
		state = maps.Clone(s.states[seq-2])
	}
	obj.SetResourceVersion(seq.String())
	m := &events.Message{Event: event.Event{
		ID: seq, Root: (seq-1)/4*4 + 1, DecisionEnd: seq, Time: metav1.NewMicroTime(epoch.Add(time.Duration(seq) * time.Second)),
		Type: "wake.Test", Subject: k.SubjectOf(obj), Actor: "system:node:n1", Data: event.Data{Op: op, Notices: notices},
	}}
	if op != event.Note {
		m.Data.Object, _ = k.Encode(obj)
		if state[m.Subject.String()] = string(m.Data.Object); op == event.Delete {
			delete(state, m.Subject.String())
		}
	}
	m.Body, _ = event.Marshal(&m.Event)
	m.Hash = event.HashMessage("", m.Body)
	s.messages, s.states = append(s.messages, m), append(s.states, state)
	return seq
}

// randomScript uses names of which one is a prefix of another, where an ordering of keys would go wrong.
func randomScript(seed uint64, length int) *script {
	random, s := rand.New(rand.NewPCG(seed, 0)), &script{}
	names := []string{"a", "a-b", "a.b", "ab", "b"}
	for range length {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: names[random.IntN(2)], Name: names[random.IntN(len(names))], UID: types.UID(fmt.Sprint(len(s.messages))),
			Labels: map[string]string{"n": fmt.Sprint(random.IntN(2))},
		}}
		op := []event.Op{event.Put, event.Put, event.Delete, event.Note}[random.IntN(4)]
		if n := len(s.states); op == event.Delete && (n == 0 || s.states[n-1][core.Pods.SubjectOf(pod).String()] == "") {
			op = event.Put
		}
		s.add(op, core.Pods.Kind, pod)
	}
	return s
}

func open(t *testing.T, dir string, messages []*events.Message, run int) *projections.Projection {
	t.Helper()
	p, err := projections.Open(dir, schemas.Builtin)
	must(t, err)
	for chunk := range slices.Chunk(messages, run) {
		must(t, p.Apply(chunk))
	}
	return p
}

func fold(t *testing.T, s *script) *projections.Projection {
	t.Helper()
	p := open(t, t.TempDir(), s.messages, 7)
	t.Cleanup(func() { must(t, p.Close()) })
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stateAt(t *testing.T, p *projections.Projection, seq event.Seq, span projections.Span) (subjects []string, state map[string]string) {
	t.Helper()
	moment := p.At(seq)
	defer moment.Close()
	state = map[string]string{}
	for record, err := range moment.Records(span) {
		must(t, err)
		subjects, state[record.Subject.String()] = append(subjects, record.Subject.String()), string(record.Object)
	}
	if count, err := moment.Count(span); err != nil || int(count) != len(subjects) || !slices.IsSorted(subjects) {
		t.Errorf("at %d, %v counts %d (%v) and lists %v", seq, span, count, err, subjects)
	}
	return subjects, state
}

func TestEveryPastMomentIsAsItWas(t *testing.T) {
	for seed := range uint64(3) {
		s := randomScript(seed, 120)
		p := fold(t, s)
		for i, all := range s.states {
			for _, span := range []projections.Span{
				{Prefix: "pods/"}, {Prefix: "pods/a/"}, {Prefix: "pods/a/a", Exact: true}, {Prefix: "pods/", From: "pods/a/a\x00"}, {Prefix: "pods/a/", From: "pods/z"},
			} {
				want := maps.Clone(all)
				maps.DeleteFunc(want, func(subject, _ string) bool { return !span.Contains(subject) || subject < span.From })
				if _, got := stateAt(t, p, event.Seq(i+1), span); !maps.Equal(got, want) {
					t.Fatalf("seed %d, at %d, %+v:\ngot  %v\nwant %v", seed, i+1, span, got, want)
				}
			}
		}
	}
}

func dump(t *testing.T, v *view.View) string {
	t.Helper()
	all := []any{v.Seq()}
	for entry := range v.All() {
		all = append(all, entry.Object, entry.Facts)
	}
	for uid := range int(v.Seq()) {
		tombstone, _ := v.Tombstone(types.UID(fmt.Sprint(uid)))
		all = append(all, tombstone)
	}
	encoded, err := json.Marshal(all)
	must(t, err)
	return string(encoded)
}

func TestResumingGivesWhatRebuildingDoes(t *testing.T) {
	s, dir := randomScript(9, 300), t.TempDir()
	must(t, open(t, dir, s.messages[:170], 1).Close())
	resumed := open(t, dir, s.messages[170:], 50)
	defer resumed.Close()
	if got, want := dump(t, resumed.View()), dump(t, fold(t, s).View()); got != want || resumed.Cursor() != s.messages[299].Cursor() {
		t.Errorf("resumed:\n%s\nrebuilt:\n%s", got, want)
	}
}

func TestAProjectionIsRebuiltByAWakeThatViewsOtherKinds(t *testing.T) {
	s, dir := &script{}, t.TempDir()
	s.add(event.Put, core.Endpoints.Kind, &corev1.Endpoints{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "web"}})
	older := kind.NewCatalog(core.Pods.Kind)
	for i, start := range []struct {
		catalog       *kind.Catalog
		resumes, sees bool
	}{{older, false, false}, {schemas.Builtin, false, true}, {schemas.Builtin, true, true}, {older, false, false}} {
		p, err := projections.Open(dir, start.catalog)
		must(t, err)
		resumes := p.Cursor().Seq != 0
		if !resumes {
			must(t, p.Apply(s.messages))
		}
		if sees := p.View().Lookup(s.messages[0].Subject) != nil; resumes != start.resumes || sees != start.sees {
			t.Errorf("start %d resumes: %t, and sees the Endpoints: %t", i, resumes, sees)
		}
		must(t, p.Close())
	}
}

func TestAWatchFromAnyEventGetsEachLaterChangeOnce(t *testing.T) {
	s := randomScript(4, 1500) // longer than the tail in memory, and than one page from disk
	p := fold(t, s)
	for _, after := range []event.Seq{0, 400, 1400, 1500} {
		var got, want []string
		last := map[event.Subject]event.Seq{}
		for _, m := range s.messages {
			if m.Data.Op == event.Note {
				continue
			}
			if m.ID > after {
				want = append(want, fmt.Sprint(m.ID, m.Data.Op == event.Delete, last[m.Subject], string(m.Data.Object)))
			}
			if last[m.Subject] = m.ID; m.Data.Op == event.Delete {
				delete(last, m.Subject)
			}
		}
		for cursor := after; cursor < 1500; {
			changes, through, _, err := p.Changes("pods", cursor)
			must(t, err)
			for _, c := range changes {
				got = append(got, fmt.Sprint(c.Version, c.Deleted, c.Previous, string(c.Object)))
			}
			cursor = through
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %d, got %d changes, want %d, or others", after, len(got), len(want))
		}
	}
}

func TestAWatcherIsWokenOnlyByItsResource(t *testing.T) {
	s := &script{}
	p := fold(t, s)
	_, _, pods, _ := p.Changes("pods", 0)
	_, _, nodes, _ := p.Changes("nodes", 0)
	s.add(event.Put, core.Nodes.Kind, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}})
	must(t, p.Apply(s.messages))
	<-nodes
	select {
	case <-pods:
		t.Error("a Node woke the watchers of pods")
	default:
	}
}

func TestNoticesAreEventsUntilTheirNamespaceGoes(t *testing.T) {
	s, ns := &script{}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "web", UID: "u"}}
	s.add(event.Put, core.Namespaces.Kind, ns)
	noted := s.add(event.Note, core.Pods.Kind, pod,
		event.Notice{Reason: "Pulled", Regarding: core.Pods.Reference(pod)},
		event.Notice{Reason: "BackOff", Warning: true, Message: "again", Regarding: core.Pods.Reference(pod)})
	s.add(event.Delete, core.Namespaces.Kind, ns)
	dir := t.TempDir()
	must(t, open(t, dir, s.messages, 3).Close())
	p := open(t, dir, nil, 1)
	defer p.Close()

	subjects, then := stateAt(t, p, noted, projections.Span{Prefix: "events/"})
	if len(subjects) != 2 {
		t.Fatalf("there were the Events %v", subjects)
	}
	var got corev1.Event
	must(t, json.Unmarshal([]byte(then[subjects[1]]), &got))
	if line := fmt.Sprint(got.Type, got.Reason, got.Message, got.InvolvedObject.UID, got.Source); line != "WarningBackOffagainu{kubelet n1}" {
		t.Errorf("the second is %s", line)
	}
	if now, _ := stateAt(t, p, 0, projections.Span{Prefix: "events/"}); len(now) != 0 {
		t.Errorf("%v outlived their namespace", now)
	}
	changes, _, _, err := p.Changes("events", noted)
	if err != nil || len(changes) != 2 || !changes[1].Deleted || !strings.Contains(string(changes[1].Object), `"resourceVersion":"3"`) {
		t.Errorf("a watcher sees %+v: %v", changes, err)
	}
}

func TestHistoryIndexesAgreeWithTheLog(t *testing.T) {
	s := randomScript(5, 200)
	p := fold(t, s)
	object := s.messages[42].Subject
	for _, q := range []projections.Query{
		{Through: 200}, {After: 50, Through: 60, NewestFirst: true}, {After: 300, Through: 200},
		{Through: 150, Subject: object}, {Through: 200, Root: 41}, {Through: 200, Root: 41, Subject: object},
	} {
		var got, want []string
		for stored, err := range p.History(q) {
			must(t, err)
			got = append(got, string(stored.Body))
		}
		for _, m := range s.messages {
			if m.ID > q.After && m.ID <= q.Through && (q.Root == 0 || m.Root == q.Root) && (q.Subject.Name == "" || m.Subject == q.Subject) {
				want = append(want, string(m.Body))
			}
		}
		if q.NewestFirst {
			slices.Reverse(want)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%+v gives %d events, want %d, or others", q, len(got), len(want))
		}
	}
	for seconds, want := range map[int]event.Seq{0: 0, 1: 0, 2: 1, 200: 199, 999: 200} {
		if got, err := p.Before(epoch.Add(time.Duration(seconds) * time.Second)); err != nil || got != want {
			t.Errorf("before second %d is event %d (%v), want %d", seconds, got, err, want)
		}
	}
}
