package scheduler_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Each case is tried at several moments, so that it cannot pass by the luck of a tie.
func TestScoresPreferN2(t *testing.T) {
	n1, n2 := node("n1", "zone=a", ""), node("n2", "zone=b", "")
	on := func(nodeName, labelText, spec string) *corev1.Pod {
		return pod("on-"+nodeName, labelText, "nodeName: "+nodeName+", "+spec)
	}
	const host = corev1.LabelHostname
	for name, cluster := range map[string]objects{
		"more room":          {n1, n2, on("n1", "", requests("cpu: 2, memory: 4Gi")), pod("p", "", "")},
		"fewer unsized pods": {n1, n2, on("n1", "", ""), pod("p", "", "")},
		"better balance": {
			n1, n2, on("n1", "", requests("cpu: 2, memory: 0")), on("n2", "", requests("cpu: 0, memory: 4Gi")), pod("p", "", requests("cpu: 2")),
		},
		"no PreferNoSchedule": {
			node("n1", "", "spec: {taints: [{key: k, effect: PreferNoSchedule}]}"), n2, on("n2", "", requests("cpu: 3")), pod("p", "", ""),
		},
		"near a pod it likes": {n1, n2, on("n2", "app=db", ""), pod("p", "", preferred("podAffinity", term(host, "db", "")))},
		"away from a pod": {
			n1, n2, on("n1", "app=db", ""), on("n2", "", requests("cpu: 3")), pod("p", "", preferred("podAntiAffinity", term(host, "db", ""))),
		},
		"liked by a pod":  {n1, n2, on("n2", "", preferred("podAffinity", term(host, "web", ""))), pod("p", "app=web", "")},
		"needed by a pod": {n1, n2, on("n2", "", required("podAffinity", term(host, "web", ""))), pod("p", "app=web", "")},
		"disliked by a pod": {
			n1, n2, on("n1", "", preferred("podAntiAffinity", term(host, "web", ""))), on("n2", "", requests("cpu: 3")), pod("p", "app=web", ""),
		},
		"soft spread": {
			n1, n2, on("n1", "app=web", ""), on("n2", "", requests("cpu: 3")), pod("p", "app=web", spreadByZone("ScheduleAnyway", "")),
		},
		"a label to spread by":   {node("n1", "", ""), n2, on("n2", "app=web", ""), pod("p", "app=web", spreadByZone("ScheduleAnyway", ""))},
		"away from its siblings": {n1, n2, with(on("n1", "", ""), owned), on("n2", "", requests("cpu: 1")), with(pod("p", "", ""), owned)},
		"a preferred label": {n1, n2, on("n2", "", requests("cpu: 3")), pod("p", "",
			"affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: zone, operator: In, values: [b]}]}}]}}")},
	} {
		for moment := range 12 {
			w := newWorld(t, cluster...)
			w.Advance(time.Duration(moment) * time.Second)
			w.Settle()
			if got := fate(w, "p"); got != "n2" {
				t.Errorf("%s: the pod went to %s", name, got)
				break
			}
		}
	}
}

func TestATieIsDrawnFromTheInput(t *testing.T) {
	chosen := map[string]bool{}
	for moment := range 20 {
		choose := func() string {
			w := newWorld(t, node("n1", "", ""), node("n2", "", ""), pod("p", "", ""))
			w.Advance(time.Duration(moment) * time.Second)
			w.Settle()
			return fate(w, "p")
		}
		first := choose()
		if again := choose(); again != first {
			t.Fatalf("the same input gave %s, then %s", first, again)
		}
		chosen[first] = true
	}
	if len(chosen) != 2 {
		t.Errorf("ties always go to %v", chosen)
	}
}

func TestPodsOfOneDecisionSeeEachOther(t *testing.T) {
	for name, tc := range map[string]struct {
		spec string
		want map[string]int
	}{
		"one owner": {requests("cpu: 0, memory: 0"), map[string]int{"n1": 2, "n2": 2, "n3": 2}},
		"requests":  {requests("cpu: 3"), map[string]int{"n1": 1, "n2": 1, "n3": 1, "": 3}},
		"host ports": {
			"containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]", map[string]int{"n1": 1, "n2": 1, "n3": 1, "": 3},
		},
		"anti-affinity": {
			required("podAntiAffinity", term(corev1.LabelHostname, "web", "")), map[string]int{"n1": 1, "n2": 1, "n3": 1, "": 3},
		},
		"spread": {spreadByZone("DoNotSchedule", "") + ", " + requests("cpu: 1300m"), map[string]int{"n1": 3, "n2 or n3": 3}},
	} {
		w := newWorld(t, node("n1", "zone=a", ""), node("n2", "zone=b", ""), node("n3", "zone=b", ""))
		for i := range 6 {
			w.Put(with(pod(fmt.Sprint("p", i), "app=web", tc.spec), owned))
		}
		w.Step(0)
		got := podsByNode(w)
		if _, byZone := tc.want["n2 or n3"]; byZone {
			got = map[string]int{"n1": got["n1"], "n2 or n3": got["n2"] + got["n3"]}
		}
		if !maps.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestPodsOfOneDecisionKeepTheirOwnSelectors(t *testing.T) {
	w := newWorld(t, node("n1", "zone=a", ""), node("n2", "zone=b", ""))
	for i, zone := range []string{"a", "a", "b", "a"} {
		w.Put(pod(fmt.Sprint("p", i), "", "nodeSelector: {zone: "+zone+"}"))
	}
	if w.Step(0); !maps.Equal(podsByNode(w), map[string]int{"n1": 3, "n2": 1}) {
		t.Errorf("got %v", podsByNode(w))
	}
}
