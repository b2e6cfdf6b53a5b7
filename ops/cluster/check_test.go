package cluster_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/projections"
	"wake/reactors/deployment"
	"wake/reactors/loop"
	"wake/reactors/recheck"
	"wake/reactors/replicaset"
	"wake/reactors/scheduler"
	"wake/schemas"
	"wake/schemas/event"
	"wake/schemas/report"
)

func TestEveryDecisionRepeatsAcrossARestart(t *testing.T) {
	s, ctx := upStage(t), t.Context()
	get(s.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named("team")}, metav1.CreateOptions{}))
	s.deploy("alice", "v1")
	s.playUntil("1 alice completed")
	s.amend("bob", `"replicas":12,"progressDeadlineSeconds":1,`+withImage("bad"))
	s.playUntil("2 bob stalled")
	s.Stop()
	s.Options.Port = clustertest.FreePort(t) // which the kubernetes Service follows
	s.Start()
	s.amend("carol", `"progressDeadlineSeconds":600,"template":{"spec":{"serviceAccountName":"missing"}}`)
	s.play("a refusal", func() bool { return get(s.log("", "", client.LogQuery{Types: []string{"FailedCreate"}})) != "" })
	s.amend("dave", `"template":{"spec":{"serviceAccountName":"default","containers":[{"name":"web","image":"v4"}]}}`)
	s.playUntil("4 dave completed")
	get(0, s.CoreV1().Nodes().Delete(ctx, "n2", metav1.DeleteOptions{}))
	get(0, s.CoreV1().Namespaces().Delete(ctx, "team", metav1.DeleteOptions{}))
	s.play("pods with nowhere to go", func() bool { return get(s.log("", "", client.LogQuery{Types: []string{event.PodUnschedulable}})) != "" })
	s.undeploy("erin")
	s.Until("the namespace's end", func() bool {
		return get(s.log("", "", client.LogQuery{Target: "ns/team", Types: []string{"NamespaceDeleted"}})) != ""
	})

	for range 2 {
		recorded, checked := map[event.Seq]bool{}, map[string]int{}
		get(0, s.Client("", "").Log(ctx, client.LogQuery{AllNamespaces: true, Tail: -1}, func(line []byte) error {
			var ev event.Event
			err := json.Unmarshal(line, &ev)
			if ev.Data.Decision != nil {
				recorded[ev.DecisionEnd] = true
			}
			return err
		}))
		total := 0
		get(0, s.Client("", "").CheckLog(ctx, "", func(v report.Verdict) error {
			if total, checked[v.Reactor] = total+1, checked[v.Reactor]+1; !v.Same {
				t.Errorf("a decision does not repeat: %+v", v)
			}
			return nil
		}))
		if total < len(recorded) || len(checked) < 10 {
			t.Errorf("of %d decisions, these were checked: %v", len(recorded), checked)
		}
		s.Stop()
		s.Start()
	}
	s.permitVera("*")
	if err := s.Client("vera", "").CheckLog(ctx, "", nil); !apierrors.IsForbidden(err) {
		t.Errorf("the reader of one namespace checks the whole log, and gets %v", err)
	}
}

func TestACheckNoticesAChangedReactor(t *testing.T) {
	s, ctx := upStage(t), t.Context()
	s.deploy("alice", "v1")
	s.playUntil("1 alice completed")
	var served render.Tally
	get(0, s.Client("", "").CheckRollout(ctx, revisionOfWeb(1), func(v report.Verdict) error {
		served.Add(v)
		return nil
	}))
	if served.Decisions == 0 || served.Differ != 0 {
		t.Errorf("with the same reactors, the check finds %+v", served)
	}
	events := s.replayed("", revisionOfWeb(1))
	s.Stop()
	log := get(projections.Open(filepath.Join(s.Options.DataDir, "projections"), schemas.Builtin))
	defer log.Close()

	check := func(reactors ...loop.Reactor) (differ map[string]int, text string) {
		differ = map[string]int{}
		text = shown(func(page *terminal.Page) {
			var tally render.Tally
			checker := recheck.Checker{Views: log, Reactors: append(reactors, deployment.New(), replicaset.New()), Tell: func(v report.Verdict) error {
				if tally.Add(v); !v.Same {
					differ[v.Reactor]++
					render.Disagreement(page, v)
				}
				return nil
			}}
			for _, ev := range events {
				get(0, checker.Add(ctx, &ev))
			}
			get(0, checker.Flush(ctx))
			render.Verdicts(page, &tally)
		})
		return differ, text
	}
	changed := scheduler.New()
	changed.Version++
	changed.Decide = func(in loop.Input) loop.Decision {
		d := scheduler.New().Decide(in)
		d.Changes[0].Object.(*corev1.Pod).Spec.NodeName = "elsewhere"
		return d
	}
	differ, text := check(changed)
	mentions(t, text, "differs: scheduler on the cluster",
		fmt.Sprintf("made by version %d of scheduler, which is now at version %d", changed.Version-1, changed.Version))
	if len(differ) != 1 || differ["scheduler"] == 0 {
		t.Errorf("with another scheduler, these differ: %v", differ)
	}
	changed.Decide = func(loop.Input) loop.Decision { panic("oops") }
	_, text = check(changed)
	mentions(t, text, "the reactor panics: oops")
	_, text = check()
	mentions(t, text, "no such reactor")
}
