package view_test

import (
	"fmt"
	"iter"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/view"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
)

func pod(namespace, name, app, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: map[string]string{"app": app},
			OwnerReferences: []metav1.OwnerReference{{UID: types.UID(app), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node},
	}
}

func names(entries iter.Seq[view.Entry[*corev1.Pod]]) (all string) {
	for entry := range entries {
		all += entry.Object.Name
	}
	return all
}

func TestIndexesFollowChangesAndOldViewsDoNot(t *testing.T) {
	w := looptest.New(t)
	for _, p := range []*corev1.Pod{pod("x", "b", "web", ""), pod("x", "a", "web", "n1"), pod("xy", "c", "web", "n1"), pod("x", "d", "db", "n10")} {
		w.Put(p)
	}
	before := w.View
	w.Put(pod("x", "b", "db", "n1"))
	w.Remove(pod("x", "a", "", ""))

	notWeb, _ := labels.Parse("app!=web")
	for v, want := range map[*view.View]string{before: "abd abdc ab d abc ac b", w.View: "bd bdc  bd c bc "} {
		got := fmt.Sprintf("%s %s %s %s %s %s %s",
			names(view.List(v, core.Pods, "x")), names(view.List(v, core.Pods, "")),
			names(view.Select(v, core.Pods, "x", labels.SelectorFromSet(labels.Set{"app": "web"}))), names(view.Select(v, core.Pods, "", notWeb)),
			names(view.Owned(v, core.Pods, "web")), names(view.OnNode(v, core.Pods, "n1")), names(view.Indexed(v, core.Pods, core.Unscheduled)))
		if got != want {
			t.Errorf("at %d: got %q, want %q", v.Seq(), got, want)
		}
	}
}

func TestMarksNameTheEventThatChangedEachPart(t *testing.T) {
	w, p := looptest.New(t), pod("x", "a", "web", "")
	origin := w.Put(pod("x", "other", "db", ""))
	created := w.PutCausedBy(p, origin)
	p.Spec.NodeName = "n1"
	bound := w.Put(p)
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	ready := w.Put(p)
	p.Labels["extra"] = "1"
	labelled := w.Put(p)
	deleting := w.Delete(p)
	deleted := w.Remove(p)

	want := view.Marks{Created: created, Origin: origin, Spec: bound, Template: created, Scale: created, Ready: ready, Labels: labelled, Owners: created, Deleting: deleting}
	found := 0
	for tombstone := range w.View.DeletedChildren("web") {
		if found++; tombstone.Marks != want || tombstone.Deleted != deleted {
			t.Errorf("got %+v, want %+v deleted at %d", tombstone, want, deleted)
		}
	}
	if found != 1 {
		t.Errorf("its controller has %d tombstones", found)
	}
}

func TestOnlyTheLatestTombstonesAreKept(t *testing.T) {
	editor := view.Empty().Edit()
	for seq := range event.Seq(view.MaxTombstones + 1) {
		editor.Bury(&view.Tombstone{UID: types.UID(seq.String()), Controller: "c", Deleted: seq + 1})
	}
	v, kept := editor.Done(1), 0
	for range v.DeletedChildren("c") {
		kept++
	}
	if _, oldest := v.Tombstone("0"); oldest || kept != view.MaxTombstones {
		t.Errorf("%d are kept; the oldest: %t", kept, oldest)
	}
}

func TestANoteRepeatsUntilTheObjectTakesATurn(t *testing.T) {
	now := time.Now()
	facts := &view.Facts{Notes: []view.Note{{Seq: 5, Time: now, Type: "Unhealthy", Reason: "404"}}}
	if !facts.Repeats("Unhealthy", "404", now) || facts.Repeats("Unhealthy", "500", now) || facts.Repeats("Failed", "404", now) {
		t.Error("only the same type and reason should repeat")
	}
	for i := range view.MaxNotes / 2 {
		facts.Notes = append(facts.Notes, view.Note{Seq: 6, Time: now, Type: "Unhealthy", Reason: fmt.Sprint("port ", i)})
	}
	if !facts.Repeats("Unhealthy", "new words", now) || facts.Repeats("Unhealthy", "new words", now.Add(2*time.Hour)) {
		t.Error("ever-changing words should get one note an hour")
	}
	if facts.Marks.Ready = 7; facts.Repeats("Unhealthy", "404", now) {
		t.Error("a failure after a recovery is news")
	}
}
