package simulation

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/schemas/apps"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// tally is a workload against its bounds. Anyone may take it past them, by a scale or a crash, except its own reactors.
type tally struct {
	reactors []string
	// size may not rise above ceiling, nor serving fall below floor.
	size, ceiling  int
	serving, floor int
	wanted         int
	// known is what it served when its reactors last knew everything. A pod that has come up since may yet be taken
	// for one that is no loss. It is 0 once others have changed what the workload serves or wants.
	known int
	// strays are the pods that it has adopted since then, which a step that was decided meanwhile cannot allow for.
	strays int
}

// checkBounds compares each workload with what it was before an actor's decision.
func (w *world) checkBounds(actor string) {
	adopts := slices.ContainsFunc(w.changes, func(c view.Change) bool {
		return c.Old != nil && c.New != nil && c.Old.Marks.Owners != c.New.Marks.Owners
	})
	tallies := map[types.UID]tally{}
	for _, workload := range w.objects(append([]*kind.Kind{batch.Jobs.Kind}, rolling...)...) {
		is := count(w.view(), workload)
		was, existed := w.tallies[workload.Object.GetUID()]
		switch is.known, is.strays = was.known, was.strays; {
		case !existed:
		case adopts || !slices.Contains(is.reactors, actor):
			if adopts || is.serving < was.serving || is.wanted != was.wanted {
				is.known = 0
			}
			if adopts {
				is.strays += max(0, is.size-was.size)
			}
		case is.size > was.size && is.size > is.ceiling+is.strays:
			w.violate(Surge, "%s took %s from %d to %d, and the most is %d", actor, workload.Subject, was.size, is.size, is.ceiling)
		case is.serving < was.serving && is.serving < min(is.floor, is.known):
			w.violate(Availability, "%s took %s from %d available pods to %d, and the least is %d", actor, workload.Subject, was.serving, is.serving, is.floor)
		}
		tallies[workload.Object.GetUID()] = is
	}
	w.tallies = tallies
}

// catchUp is called when no reactor has anything to do. Unless one is waiting out a fault, all know all.
func (w *world) catchUp() {
	if slices.ContainsFunc(w.crews, func(c *crew) bool { return c.machine == nil && len(c.hindered) > 0 }) {
		return
	}
	for uid, t := range w.tallies {
		t.known, t.strays = t.serving, 0
		w.tallies[uid] = t
	}
}

func count(v *view.View, workload *view.Any) tally {
	switch obj := workload.Object.(type) {
	case *appsv1.Deployment:
		return countDeployment(v, obj)
	case *appsv1.DaemonSet:
		return countDaemonSet(v, obj)
	case *appsv1.StatefulSet:
		return countStatefulSet(v, obj)
	}
	job := workload.Object.(*batchv1.Job)
	return tally{reactors: []string{"wake:job"}, size: len(activePods(v, job.UID)), ceiling: int(*job.Spec.Parallelism)}
}

func countDeployment(v *view.View, d *appsv1.Deployment) tally {
	t := tally{reactors: []string{"wake:deployment", "wake:replicaset"}, wanted: int(*d.Spec.Replicas)}
	sets := slices.Collect(view.Owned(v, apps.ReplicaSets, d.UID))
	limits := d.Spec.Strategy.RollingUpdate
	if limits == nil { // under Recreate, the size is how many templates run
		for _, set := range sets {
			if slices.ContainsFunc(slices.Collect(view.Owned(v, core.Pods, set.Object.UID)), func(pod podEntry) bool { return !core.PodFinished(pod.Object) }) {
				t.size++
			}
		}
		t.ceiling = 1
		return t
	}
	for _, set := range sets {
		pods := activePods(v, set.Object.UID)
		t.size, t.serving = t.size+max(len(pods), int(*set.Object.Spec.Replicas)), t.serving+available(pods, d.Spec.MinReadySeconds)
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(limits.MaxSurge, t.wanted, true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(limits.MaxUnavailable, t.wanted, false)
	t.ceiling, t.floor = t.wanted+surge, t.wanted-unavailable
	return t
}

// countStatefulSet takes the highest number for the size. Only an ordered set promises to keep its other pods up.
func countStatefulSet(v *view.View, set *appsv1.StatefulSet) tally {
	t := tally{reactors: []string{"wake:statefulset"}, wanted: int(*set.Spec.Replicas), ceiling: int(*set.Spec.Replicas)}
	for _, pod := range activePods(v, set.UID) {
		ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-"))
		if t.size = max(t.size, ordinal+1); ordinal < t.wanted {
			t.serving += available([]*corev1.Pod{pod}, set.Spec.MinReadySeconds)
		}
	}
	if set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement {
		t.floor = t.wanted - 1
	}
	return t
}

// countDaemonSet takes the most pods on any one node for the size, and counts the nodes that are served.
func countDaemonSet(v *view.View, ds *appsv1.DaemonSet) tally {
	limits := ds.Spec.UpdateStrategy.RollingUpdate
	t := tally{reactors: []string{"wake:daemonset"}, ceiling: 1 + limits.MaxSurge.IntValue()}
	posted := map[string][]*corev1.Pod{}
	for _, pod := range activePods(v, ds.UID) {
		node := pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
		posted[node] = append(posted[node], pod)
		t.size = max(t.size, len(posted[node]))
	}
	for node := range view.List(v, core.Nodes, "") {
		if core.NodeReady(node.Object) && !slices.ContainsFunc(node.Object.Spec.Taints, underMaintenance) {
			t.wanted, t.serving = t.wanted+1, t.serving+min(1, available(posted[node.Subject.Name], ds.Spec.MinReadySeconds))
		}
	}
	t.floor = t.wanted - limits.MaxUnavailable.IntValue()
	return t
}

// activePods are those of an owner that have neither ended nor been told to.
func activePods(v *view.View, owner types.UID) (pods []*corev1.Pod) {
	for pod := range view.Owned(v, core.Pods, owner) {
		if pod.Object.DeletionTimestamp == nil && !core.PodFinished(pod.Object) {
			pods = append(pods, pod.Object)
		}
	}
	return pods
}

// available counts the pods that have been ready for long enough.
func available(pods []*corev1.Pod, minReadySeconds int32) (n int) {
	for _, pod := range pods {
		if core.PodReady(pod) && time.Since(core.PodCondition(&pod.Status, corev1.PodReady).LastTransitionTime.Time).Seconds() >= float64(minReadySeconds) {
			n++
		}
	}
	return n
}
