package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// enoughCandidates ends the search in a large cluster, once one of them breaks no budget.
const enoughCandidates = 100

var (
	notHelpful = []objection{{counted: "Preemption is not helpful for scheduling"}}
	noVictims  = []objection{{counted: "No preemption victims found for incoming pod"}}
)

// preemption finds the node on which room is best made for a pod that fits on none, or else says why there is none.
// It changes nothing.
func (c *cluster) preemption(p *pod, refused []refusal) (best *candidate, why string) {
	if ptr.Deref(p.Spec.PreemptionPolicy, corev1.PreemptLowerPriority) == corev1.PreemptNever {
		return nil, "not eligible due to preemptionPolicy=Never"
	}
	found, hopeless := 0, make([]refusal, 0, len(refused))
	for _, r := range refused {
		if found >= enoughCandidates && best.violations == 0 && r.node.Name != p.Status.NominatedNodeName {
			continue
		}
		next, objections := c.try(p, r)
		if next == nil {
			hopeless = append(hopeless, refusal{r.node, objections})
		} else if found++; best == nil || next.compare(best, p) < 0 {
			best = next
		}
	}
	if best != nil {
		return best, "waiting for pods of lower priority to leave " + best.node.Name
	}
	return nil, fmt.Sprintf("0/%d nodes are available: %s", len(refused), countObjections(hopeless))
}

// try works out who would have to leave one node, or else gives what stands in the way.
func (c *cluster) try(p *pod, r refusal) (*candidate, []objection) {
	switch {
	case slices.ContainsFunc(r.objections, func(o objection) bool { return !o.crowded }):
		return nil, notHelpful
	case r.node.lowest >= scheduling.PodPriority(p.Pod):
		return nil, noVictims
	}
	known := c.futility.of(p)
	if objections, ok := known[r.node]; ok {
		return nil, objections
	}
	found, objections := c.candidate(p, r.node)
	if found == nil {
		known[r.node] = objections
	}
	return found, objections
}

// futility remembers the nodes on which no preemption would help one pod. The replicas that follow it in the queue
// need not try those again, for as long as nothing has moved.
type futility struct {
	pod    *pod
	byNode map[*node][]objection
}

func (f *futility) of(p *pod) map[*node][]objection {
	if f.pod != p && (f.pod == nil || !alike(f.pod, p)) {
		f.byNode = map[*node][]objection{}
	}
	f.pod = p
	return f.byNode
}

// alike reports whether every filter would say the same of two pods.
func alike(a, b *pod) bool {
	needs := func(p *pod) []any {
		return []any{p.Spec.Priority, p.demand, p.ports, p.Spec.NodeSelector, p.Spec.Tolerations, p.Spec.Affinity, p.Spec.TopologySpreadConstraints}
	}
	return a.Namespace == b.Namespace && maps.Equal(a.Labels, b.Labels) && reflect.DeepEqual(needs(a), needs(b)) &&
		slices.Equal(core.PodClaims(a.Pod), core.PodClaims(b.Pod))
}

// candidate is a node, and the pods that must be deleted before another fits there, besides those that are leaving.
type candidate struct {
	node    *node
	victims []podEntry
	// violations counts the victims that a disruption budget would not let go.
	violations int
}

// compare ranks the candidates for a pod, the least harmful first.
func (a *candidate) compare(b *candidate, p *pod) int {
	if len(a.victims) == 0 || len(b.victims) == 0 {
		moves := func(c *candidate) int { return oneIf(c.node.Name != p.Status.NominatedNodeName) }
		return cmp.Or(len(a.victims)-len(b.victims), moves(a)-moves(b))
	}
	// Victims are in order of importance, so the first is the greatest loss.
	greatestA, greatestB := a.victims[0].Object, b.victims[0].Object
	return cmp.Or(
		a.violations-b.violations,
		byPriority(greatestB, greatestA),
		len(a.victims)-len(b.victims),
		cmp.Compare(a.priorities(), b.priorities()),
		cmp.Compare(b.victims[0].Marks.Created, a.victims[0].Marks.Created),
	)
}

func (a *candidate) priorities() (sum int64) {
	for _, victim := range a.victims {
		sum += int64(scheduling.PodPriority(victim.Object))
	}
	return sum
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// preempt nominates a pod to a candidate's node, and gives the changes that end the victims.
func (c *cluster) preempt(entry podEntry, p *pod, chosen *candidate, now time.Time) (changes []loop.Change) {
	c.hold(seat{p, chosen.node})
	for _, victim := range chosen.victims {
		chosen.node.chosen = true
		c.doom(victim.Object)
		changes = append(changes, dismiss(victim, entry, chosen.node.Name, now)...)
	}
	return changes
}

// dismiss is caused by the preemptor's creation. Its reason names the preemptor only within a namespace, since whoever
// reads the victim may have no right to know of pods in another.
func dismiss(victim, preemptor podEntry, node string, now time.Time) (changes []loop.Change) {
	by := "a pod of another namespace"
	if victim.Subject.Namespace == preemptor.Subject.Namespace {
		by = "pod " + preemptor.Subject.Name
	}
	reason := fmt.Sprintf("preempted by %s, which needs its room on %s and has priority %d against its %d",
		by, node, scheduling.PodPriority(preemptor.Object), scheduling.PodPriority(victim.Object))
	// It is marked already if its deletion was refused.
	if mark := core.PodCondition(&victim.Object.Status, corev1.DisruptionTarget); mark == nil || mark.Reason != corev1.PodReasonPreemptionByScheduler {
		marked := victim.Object.DeepCopy()
		core.Disrupt(&marked.Status, marked.Generation, corev1.PodReasonPreemptionByScheduler, reason, now)
		notice := event.Notice{Reason: "Preempted", Message: fmt.Sprintf("Preempted by pod %s on node %s", preemptor.Object.UID, node)}
		changes = append(changes, loop.UpdateStatus(core.Pods, marked).As(event.PodPreempted).
			CausedBy(preemptor.Marks.Created).Because("%s", reason).Noticing(notice))
	}
	return append(changes, loop.Delete(core.Pods.Kind, victim.Object).CausedBy(preemptor.Marks.Created).Because("%s", reason))
}
