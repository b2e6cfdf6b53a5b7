package projections_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections"
	"wake/projections/timeline"
	"wake/schemas"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// between asks for the events in (after, through] of a script, in which event n is at second n.
func between(after, through event.Seq) timeline.Question {
	justAfter := func(seq event.Seq) time.Time { return epoch.Add(time.Duration(seq)*time.Second + time.Millisecond) }
	return timeline.Question{
		From: justAfter(after), To: justAfter(through), Columns: 10, Lanes: 50, MayRead: func(event.Subject) bool { return true },
	}
}

func draw(t *testing.T, p *projections.Projection, q timeline.Question) *report.Timeline {
	t.Helper()
	answer, err := timeline.Answer(t.Context(), p, schemas.Builtin, q)
	must(t, err)
	return answer
}

func TestATimelineHasALaneForAllThatExistedInItsStretch(t *testing.T) {
	s := randomScript(1, 400)
	whole, trimmed := fold(t, s), fold(t, s)
	must(t, trimmed.Trim(t.Context(), checkpoint(t, trimmed, s.messages[99])))
	for after := event.Seq(100); after < 390; after += 7 {
		through := after + 1 + after%9
		existed := map[string]string{}
		for _, state := range s.states[after-1 : through] {
			maps.Copy(existed, state)
		}
		for _, p := range []*projections.Projection{whole, trimmed} {
			var got []string
			for _, lane := range draw(t, p, between(after, through)).Lanes {
				got = append(got, lane.Subject.String())
				if gone := s.states[through-1][lane.Subject.String()] == ""; gone != (lane.Spans[len(lane.Spans)-1].State == report.StateGone) {
					t.Errorf("at %d, %s has the spans %v", through, lane.Subject, lane.Spans)
				}
			}
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(maps.Keys(existed))) {
				t.Errorf("in (%d, %d] with horizon %d, the lanes are %v of %v", after, through, p.Horizon(), got, slices.Sorted(maps.Keys(existed)))
			}
		}
	}
}

// crashes has two quiet Deployments, and a third whose pod crashes so many times and then recovers.
func crashes(times int) *script {
	s := &script{}
	under := func(name, kind, owner string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "team", Name: name, OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: kind, Name: owner, Controller: new(true)},
		}}
	}
	for _, name := range []string{"api", "db", "web"} {
		s.add(event.Put, apps.Deployments.Kind, &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(1))},
		})
	}
	s.add(event.Put, apps.ReplicaSets.Kind, &appsv1.ReplicaSet{ObjectMeta: under("web-1", "Deployment", "web"), Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(1))}})
	pod := &corev1.Pod{ObjectMeta: under("web-1-a", "ReplicaSet", "web-1")}
	for i := range 2*times + 1 {
		if pod.Status.ContainerStatuses = nil; i%2 == 1 {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "OOMKilled"}}}}
		}
		s.add(event.Put, core.Pods.Kind, pod)
	}
	return s
}

func TestATimelinePutsTroubleFirstAndKeepsToItsColumns(t *testing.T) {
	p := fold(t, crashes(1000))
	q := between(0, p.Cursor().Seq)
	q.Lanes, q.Open = 2, []event.Subject{apps.Deployments.Subject("team", "web")}
	answer := draw(t, p, q)
	web := answer.Lanes[0]
	if len(answer.Lanes) != 2 || !answer.More || web.Subject.Name != "web" || web.Ailment != nil {
		t.Fatalf("got %+v", answer)
	}
	if mark := web.Troubles[0]; len(web.Troubles) != q.Columns || mark.Label != "OOMKilled" || mark.Others != report.MaxOthers {
		t.Errorf("the troubles are %+v", web.Troubles)
	}
	spans := web.Children[0].Children[0].Spans
	if len(spans) > 2*q.Columns+1 || !strings.Contains(fmt.Sprint(spans), "OOMKilled") {
		t.Errorf("the pod's spans are %+v", spans)
	}

	q.Text = "oomk"
	if lanes := draw(t, p, q).Lanes; len(lanes) != 1 {
		t.Errorf("a search for the trouble found %+v", lanes)
	}
	q.Text, q.MayRead = "", func(s event.Subject) bool { return s.Resource != core.Pods.Resource() }
	q.Lanes = 3
	if shown := fmt.Sprint(draw(t, p, q).Lanes); strings.Contains(shown, "web-1-a") || !strings.Contains(shown, "web-1") {
		t.Errorf("someone who may not read pods got %s", shown)
	}
}

func TestAFailureThatGoesOnOutlivesATrim(t *testing.T) {
	s := crashes(1)
	s.messages = s.messages[:len(s.messages)-1] // without the recovery
	p := fold(t, s)
	failed := p.Cursor().Seq
	must(t, p.Trim(t.Context(), checkpoint(t, p, s.messages[failed-1])))
	web := draw(t, p, between(failed, failed+1)).Lanes[0]
	if web.Subject.Name != "web" || web.Ailment == nil || web.Ailment.Label != "OOMKilled" || web.Ailment.Event != failed {
		t.Errorf("the first lane is %+v", web)
	}
}
