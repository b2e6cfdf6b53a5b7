package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
)

// wanting is a pod of that priority which waits for so many cpus. It is labelled app=<its name>.
func wanting(name string, priority, cpus int, more string) *corev1.Pod {
	return pod(name, "app="+name, fmt.Sprintf("priority: %d, %s, %s", priority, requests(fmt.Sprint("cpu: ", cpus)), more))
}

// running is such a pod, ready on a node.
func running(name, node string, priority, cpus int) *corev1.Pod {
	return with(wanting(name, priority, cpus, "nodeName: "+node), "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}")
}

// budget needs one of those pods to stay.
func budget(apps string) *policyv1.PodDisruptionBudget {
	return decode(&policyv1.PodDisruptionBudget{}, fmt.Sprintf(
		"metadata: {namespace: default, name: b}, spec: {minAvailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [%s]}]}}", apps))
}

func terminating(w *looptest.World) (names []string) {
	for _, p := range w.Pods() {
		if p.DeletionTimestamp != nil {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

// stop lets the terminating pods go, one at a time.
func stop(w *looptest.World) {
	for _, name := range terminating(w) {
		w.Remove(current(w, name))
		w.Settle()
	}
}

func TestWhoIsPreempted(t *testing.T) {
	n1, n2 := node("n1", "zone=a", ""), node("n2", "zone=b", "")
	const port = "containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]"
	shy := required("podAntiAffinity", term(corev1.LabelHostname, "p", ""))
	for name, tc := range map[string]struct {
		cluster       objects
		pod           *corev1.Pod
		victims, node string
	}{
		"the lowest that makes room": {objects{n1, running("a", "n1", 1, 2), running("b", "n1", 2, 2)}, wanting("p", 9, 2, ""), "a", "n1"},
		"the youngest of equals":     {objects{n1, running("a", "n1", 1, 2), running("b", "n1", 1, 2)}, wanting("p", 9, 2, ""), "b", "n1"},
		"none whose room is not needed": {
			objects{n1, running("a", "n1", 1, 1), running("b", "n1", 2, 3)}, wanting("p", 9, 3, ""), "b", "n1",
		},
		"several low ones before a high one": {
			objects{n1, n2, running("a", "n1", 1, 2), running("b", "n1", 1, 2), running("c", "n2", 2, 4)}, wanting("p", 9, 4, ""), "a b", "n1",
		},
		"the fewest of one priority": {
			objects{n1, n2, running("a", "n1", 1, 2), running("b", "n1", 1, 2), running("c", "n2", 1, 4)}, wanting("p", 9, 4, ""), "c", "n2",
		},
		"a higher one before one with a budget": {
			objects{n1, running("a", "n1", 1, 2), running("b", "n1", 2, 2), budget("a")}, wanting("p", 9, 2, ""), "b", "n1",
		},
		"another node before a budget": {
			objects{n1, n2, running("a", "n1", 1, 4), running("b", "n2", 2, 4), budget("a")}, wanting("p", 9, 4, ""), "b", "n2",
		},
		"the lowest that a budget can spare": {
			objects{n1, running("a", "n1", 1, 2), running("b", "n1", 2, 2), budget("a, b")}, wanting("p", 9, 2, ""), "a", "n1",
		},
		"a budget if there is no other way": {objects{n1, running("a", "n1", 1, 4), budget("a")}, wanting("p", 9, 4, ""), "a", "n1"},
		"the holder of a host port": {
			objects{n1, pod("a", "", "nodeName: n1, "+port), running("b", "n1", -1, 1)}, pod("p", "", "priority: 9, "+port), "a", "n1",
		},
		"one that it avoids": {
			objects{n1, running("a", "n1", 2, 1), running("b", "n1", 1, 1)},
			wanting("p", 9, 1, required("podAntiAffinity", term(corev1.LabelHostname, "a", ""))), "a", "n1",
		},
		"one that avoids it": {
			objects{n1, wanting("a", 2, 1, "nodeName: n1, "+shy), running("b", "n1", 1, 1)}, wanting("p", 9, 1, ""), "a", "n1",
		},
		"one that skews its spread": {
			objects{n1, n2, with(running("a", "n1", 1, 1), "metadata: {labels: {app: web}}"), running("b", "n2", 9, 4)},
			with(wanting("p", 9, 1, spreadByZone("DoNotSchedule", "")), "metadata: {labels: {app: web}}"), "a", "n1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, append(tc.cluster, tc.pod)...)
			w.Settle()
			if got := strings.Join(terminating(w), " "); got != tc.victims {
				t.Fatalf("the victims are %q, want %q; the pod: %s", got, tc.victims, fate(w, "p"))
			}
			if stop(w); fate(w, "p") != tc.node || len(terminating(w)) > 0 {
				t.Errorf("the pod: %s; further victims: %v", fate(w, "p"), terminating(w))
			}
		})
	}
}

func TestAPodIsToldWhyItPreemptsNone(t *testing.T) {
	for want, p := range map[string]*corev1.Pod{
		"not eligible due to preemptionPolicy=Never.":                              wanting("p", 9, 1, "preemptionPolicy: Never"),
		"0/1 nodes are available: 1 No preemption victims found for incoming pod.": wanting("p", 1, 1, ""),
		"0/1 nodes are available: 1 Preemption is not helpful for scheduling.":     wanting("p", 9, 1, "nodeSelector: {a: b}"),
		"0/1 nodes are available: 1 Insufficient cpu.":                             wanting("p", 5, 3, ""),
	} {
		w := newWorld(t, node("n1", "", ""), running("low", "n1", 1, 2), running("peer", "n1", 5, 2), p)
		w.Settle()
		if _, got, _ := strings.Cut(fate(w, "p"), " preemption: "); got != want || len(terminating(w)) > 0 {
			t.Errorf("told %q, with victims %v; want %q and none", got, terminating(w), want)
		}
	}
}

func TestANomineesRoomIsHeldAgainstAllButHigherPods(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), running("a", "n1", 1, 2), running("b", "n1", 1, 2), wanting("older", 5, 2, "preemptionPolicy: Never"))
	created := w.Put(wanting("p", 5, 4, ""))
	w.Settle()
	for _, ev := range slices.Concat(w.Typed(event.PodPreempted, 0), w.Typed("Pod"+event.DeletionRequested, 0)) {
		if ev.Cause != created || !strings.HasPrefix(ev.Data.Reason, "preempted by pod p,") {
			t.Errorf("%s has the cause %d and the reason %q", ev.Type, ev.Cause, ev.Data.Reason)
		}
	}
	if mark := core.PodCondition(&current(w, "a").Status, corev1.DisruptionTarget); mark == nil || mark.Reason != corev1.PodReasonPreemptionByScheduler {
		t.Errorf("the victim is marked %v", mark)
	}

	w.Remove(current(w, "a"))
	w.Put(wanting("replacement", 1, 2, ""))
	w.Settle()
	if podsByNode(w)["n1"] != 1 || current(w, "p").Status.NominatedNodeName != "n1" || len(w.Typed(event.PodNominated, 0)) != 1 {
		t.Fatalf("with half of its room free, the pods by node are %v, and the nominee: %s", podsByNode(w), fate(w, "p"))
	}

	w.Put(wanting("urgent", 9, 2, ""))
	w.Settle()
	if fate(w, "urgent") != "n1" || current(w, "p").Status.NominatedNodeName != "" {
		t.Errorf("a higher pod: %s; the nominee, which can no longer fit: %s", fate(w, "urgent"), fate(w, "p"))
	}
}

func TestPreemptorsThatArriveTogetherTakeOneVictimEach(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), node("n2", "", ""))
	for i := range 8 {
		w.Put(running(fmt.Sprint("low-", i), fmt.Sprint("n", 1+i%2), 1, 1))
	}
	for i := range 5 {
		w.Put(wanting(fmt.Sprint("high-", i), 9, 1, ""))
	}
	w.Settle()
	stop(w)
	if victims := len(w.Typed(event.PodPreempted, 0)); victims != 5 || podsByNode(w)[""] != 0 {
		t.Errorf("%d victims, and the pods by node are %v", victims, podsByNode(w))
	}
}

func TestAVictimThatMayNotBeDeletedHoldsUpNoOtherPreemption(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), node("n2", "", ""), running("kept", "n1", 1, 4), running("other", "n2", 2, 4),
		wanting("first", 9, 4, ""), wanting("second", 8, 4, ""))
	w.Refuse = func(c loop.Change) error {
		if c.Verb == loop.VerbDelete && c.Object.GetName() == "kept" {
			return errors.New("denied by policy")
		}
		return nil
	}
	w.Settle()
	if got := terminating(w); !slices.Equal(got, []string{"other"}) || len(w.Typed(event.PodPreempted, 0)) != 2 {
		t.Errorf("terminating: %v, after %d marks", got, len(w.Typed(event.PodPreempted, 0)))
	}
}

func TestAVictimsReasonDoesNotNameAPodOfAnotherNamespace(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), running("a", "n1", 1, 4), with(wanting("secret", 9, 1, ""), "metadata: {namespace: other}"))
	w.Settle()
	if marks := w.Typed(event.PodPreempted, 0); len(marks) != 1 || strings.Contains(marks[0].Data.Reason, "secret") || marks[0].Cause != 3 {
		t.Errorf("the victim's events: %+v", marks)
	}
}
