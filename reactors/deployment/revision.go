package deployment

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/reactors/loop"
	"wake/schemas/apps"
)

// The annotations that kubectl reads.
const (
	revisionKey = apps.RevisionAnnotation
	// historyKey lists the revisions that a ReplicaSet has been before, in at most maxHistory bytes.
	historyKey = "deployment.kubernetes.io/revision-history"
	// wantedKey and ceilingKey record the Deployment's replicas, without and with its surge, when a set was last sized.
	wantedKey  = "deployment.kubernetes.io/desired-replicas"
	ceilingKey = "deployment.kubernetes.io/max-replicas"

	maxHistory = 2000
)

// unshared are the annotations that a Deployment does not hand on to its current ReplicaSet.
var unshared = []string{
	revisionKey, historyKey, wantedKey, ceilingKey, rolledBackKey, corev1.LastAppliedConfigAnnotation, appsv1.DeprecatedRollbackTo,
}

func (s *draft) revision() int32 { return apps.Revision(s.ReplicaSet) }

// revise makes sure that a ReplicaSet has the template and the highest revision, unless a pause holds back a new one.
func (p *plan) revise() {
	if p.current == nil {
		if p.Object.Spec.Paused {
			return
		}
		p.current = p.newSet()
		p.sets = append(p.sets, p.current)
	}
	var last int32
	for _, s := range p.old {
		last = max(last, s.revision())
	}
	behind := p.current.revision() <= last && last < math.MaxInt32
	// Without an edit, a set that is missing or behind is damage to repair, and not a rollout.
	p.starting = p.progressing().Reason == "" || (behind && p.edited() && p.creationRefused() == nil)
	if behind {
		p.promote(last + 1)
	}
	p.share()
}

func (p *plan) promote(revision int32) {
	s := p.current
	s.edit(p.motive(), fmt.Sprintf("revision %d of Deployment %s", revision, p.Object.Name))
	if former := s.Annotations[revisionKey]; former != "" {
		history := strings.TrimPrefix(s.Annotations[historyKey]+","+former, ",")
		for len(history) > maxHistory {
			_, history, _ = strings.Cut(history, ",")
		}
		s.Annotations[historyKey] = history
		s.reason += ", which goes back to the template of revision " + former
	}
	s.setNumber(revisionKey, revision)
	if s.size() == 0 {
		p.stamp(s)
	}
}

// share hands the Deployment's annotations and minReadySeconds on to its current ReplicaSet.
func (p *plan) share() {
	s := p.current
	shared := maps.Clone(p.Object.Annotations)
	maps.DeleteFunc(shared, func(key, value string) bool {
		have, ok := s.Annotations[key]
		return (ok && have == value) || slices.Contains(unshared, key)
	})
	if len(shared) == 0 && s.Spec.MinReadySeconds == p.Object.Spec.MinReadySeconds {
		return
	}
	if !s.dirty() {
		cause := s.stored.Version
		if p.edited() {
			cause = p.Version
		}
		s.edit(cause, "follows the annotations and minReadySeconds of Deployment "+p.Object.Name)
	}
	maps.Copy(s.Annotations, shared)
	s.Spec.MinReadySeconds = p.Object.Spec.MinReadySeconds
}

// prune deletes the empty ReplicaSets beyond revisionHistoryLimit. It keeps them while a rollout might yet be undone.
func (p *plan) prune() []loop.Change {
	if p.leaving() || p.starting || (!p.complete() && !p.Object.Spec.Paused) {
		return nil
	}
	limit := int(ptr.Deref(p.Object.Spec.RevisionHistoryLimit, math.MaxInt32))
	history := slices.DeleteFunc(slices.Clone(p.old), func(s *draft) bool { return s.DeletionTimestamp != nil })
	slices.SortStableFunc(history, func(a, b *draft) int { return cmp.Compare(a.revision(), b.revision()) })
	if p.current == nil && len(history) > 0 {
		history = history[:len(history)-1] // a pause keeps this one in service
	}
	cause := p.Marks.Spec
	if p.rollingOut() {
		cause = p.Marks.Template
	}
	var changes []loop.Change
	for _, s := range history[:max(0, len(history)-limit)] {
		awaited := p.recreates() && p.running(s) // without the set, nothing would lead to its last pods
		if s.size() == 0 && s.Status.Replicas == 0 && !s.dirty() && !s.unsettled() && !awaited {
			changes = append(changes, loop.Delete(apps.ReplicaSets.Kind, s.ReplicaSet).CausedBy(cause).
				Because("revision %d is beyond the revisionHistoryLimit of %d", s.revision(), limit))
		}
	}
	return changes
}
