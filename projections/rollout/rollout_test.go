package rollout_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/events"
	"wake/projections"
	"wake/projections/rollout"
	"wake/schemas"
	"wake/schemas/apps"
	"wake/schemas/event"
	"wake/schemas/report"
)

var web = apps.Deployments.Subject("default", "web")

// scribe writes a log in which everything is about one Deployment.
type scribe struct {
	tb       testing.TB
	log      *projections.Projection
	roots    []event.Seq
	revision int
}

func newScribe(tb testing.TB) *scribe {
	log, err := projections.Open(tb.TempDir(), schemas.Builtin)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = log.Close() })
	return &scribe{tb: tb, log: log, roots: []event.Seq{0}}
}

func (s *scribe) write(eventType, actor string, cause event.Seq) event.Seq {
	m := &events.Message{}
	m.ID, m.Root = event.Seq(len(s.roots)), event.Seq(len(s.roots))
	if cause != 0 {
		m.Root = s.roots[cause]
	}
	m.Time, m.Type, m.Subject, m.UID, m.Actor, m.Cause = metav1.NewMicroTime(time.Unix(int64(m.ID), 0)), event.TypePrefix+eventType, web, "u", actor, cause
	m.Data = event.Data{Op: event.Put, Object: fmt.Appendf(nil, `{"metadata":{"uid":"u","annotations":{%q:"%d"}}}`, apps.RevisionAnnotation, s.revision)}
	var err error
	if m.Body, err = event.Marshal(&m.Event); err == nil {
		err = s.log.Apply([]*events.Message{m})
	}
	if s.roots = append(s.roots, m.Root); err != nil {
		s.tb.Fatal(err)
	}
	return m.ID
}

// revise writes a request, and the start of its rollout.
func (s *scribe) revise(actor string, cause event.Seq) (request event.Seq) {
	request = s.write(event.DeploymentRevised, actor, cause)
	s.revision++
	s.write(event.RolloutStarted, "wake:deployment", request)
	return request
}

func (s *scribe) replay(revision uint64) *report.Replay {
	w, err := rollout.Open(s.log, web, func(event.Subject) bool { return true })
	if err != nil {
		s.tb.Fatal(err)
	}
	r, err := w.Find(rollout.Choice{Revision: revision})
	if err != nil {
		s.tb.Fatal(err)
	}
	replay, err := r.Replay(s.tb.Context(), time.Now())
	if err != nil {
		s.tb.Fatal(err)
	}
	return replay
}

func TestTwoRolloutsOfOneRootAreToldApart(t *testing.T) {
	s := newScribe(t)
	stalled := s.write(event.RolloutStalled, "wake:deployment", s.revise("bob", 0))
	s.write(event.RolloutCompleted, "wake:deployment", s.revise("wake:rollback", stalled))

	if r := s.replay(1); r.Outcome != report.RolloutSuperseded || len(r.Steps) != 4 || r.Steps[2].Aside || !r.Steps[3].Aside || r.Origin != nil {
		t.Errorf("the rollout that stalled is %+v", r)
	}
	if r := s.replay(2); r.Outcome != report.RolloutCompleted || len(r.Steps) != 3 || r.Origin == nil || r.Origin.Actor != "bob" {
		t.Errorf("the one that undid it is %+v", r)
	}
}

func TestARolloutThatNeverEndsHasABoundedStory(t *testing.T) {
	s := newScribe(t)
	s.revise("bob", 0)
	for range 3000 {
		s.write(event.DeploymentScaled, "autoscaler", 0)
	}
	last := s.revise("carol", 0)
	if r := s.replay(1); !r.Truncated || len(r.Steps) > 100 || r.Steps[len(r.Steps)-1].Event != last {
		t.Errorf("it has %d steps, is truncated: %t, and ends with %+v", len(r.Steps), r.Truncated, r.Steps[len(r.Steps)-1])
	}
}

func BenchmarkReplayAmongRevisions(b *testing.B) {
	for _, revisions := range []int{100, 10_000} {
		s := newScribe(b)
		for range revisions {
			s.write(event.RolloutCompleted, "wake:deployment", s.revise("bob", 0))
			for range 7 {
				s.write(event.DeploymentScaled, "autoscaler", 0)
			}
		}
		b.Run(fmt.Sprint(revisions), func(b *testing.B) {
			for b.Loop() {
				s.replay(uint64(revisions / 2))
			}
		})
	}
}
