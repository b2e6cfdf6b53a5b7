package scheduler_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/reactors/loop"
	"wake/reactors/scheduler"
	"wake/schemas/core"
)

const claiming = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"

func claim(fields string) *corev1.PersistentVolumeClaim {
	return decode(decode(&corev1.PersistentVolumeClaim{}, "metadata: {namespace: default, name: data, uid: u1}, spec: {volumeName: disk}"), fields)
}

func volumeOn(node string) *corev1.PersistentVolume {
	return decode(&corev1.PersistentVolume{}, "metadata: {name: disk}, spec: {claimRef: {namespace: default, name: data, uid: u1}, nodeAffinity: "+
		"{required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: ["+node+"]}]}]}}}")
}

func TestAPodGoesWhereItsVolumeIs(t *testing.T) {
	n1, n2, p := node("n1", "", ""), node("n2", "", ""), pod("p", "", claiming)
	const unbound = "pod has unbound immediate PersistentVolumeClaims"
	runFilters(t, map[string]filterCase{
		"reachable":          {objects{n1, n2, claim(""), volumeOn("n2")}, p, "n2"},
		"out of reach":       {objects{n1, claim(""), volumeOn("n2")}, p, "1 node(s) didn't match PersistentVolume's node affinity"},
		"unbound":            {objects{n1, claim("")}, p, unbound},
		"an earlier claim's": {objects{n1, claim("metadata: {uid: u2}"), volumeOn("n1")}, p, unbound},
		"lost":               {objects{n1, claim("status: {phase: Lost}")}, p, `persistentvolumeclaim "data" has lost its persistentvolume "disk"`},
	})
}

func TestAClaimForOnePodTakesTheNextOnceTheFirstHasGone(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), claim("spec: {accessModes: [ReadWriteOncePod]}"), pod("a", "", claiming), pod("b", "", claiming))
	w.Settle()
	w.Put(volumeOn("n1"))
	w.Settle()
	if a, b := fate(w, "a"), fate(w, "b"); a != "n1" || b == "n1" {
		t.Fatalf("a: %s; b: %s", a, b)
	}
	w.Remove(current(w, "a"))
	w.Settle()
	if b := fate(w, "b"); b != "n1" {
		t.Errorf("b: %s", b)
	}
}

func TestABindGuardsItsClaims(t *testing.T) {
	w := newWorld(t, node("n1", "", ""), volumeOn("n1"), pod("p", "", claiming))
	version := w.Put(claim(""))
	want := loop.Guard{Subject: core.PersistentVolumeClaims.Subject("default", "data"), Version: version}
	if d := scheduler.New().Decide(w.Input(loop.Key{})); !slices.Contains(d.Guards, want) {
		t.Errorf("the guards are %v, without %v", d.Guards, want)
	}
}
