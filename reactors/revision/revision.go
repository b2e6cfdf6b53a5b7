// Package revision keeps the history of a StatefulSet or DaemonSet: a numbered ControllerRevision for each template
// that it has had. rollout.go marks where the rollout of each begins and ends.
package revision

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/schemas/apps"
	"wake/schemas/kind"
)

// Keeper is how a kind of workload holds its revisions.
type Keeper[T kind.Object] struct {
	ownership.Relation[T, *appsv1.ControllerRevision]
	// HashLabel is the label under which a revision has its hash.
	HashLabel string
	// Counters gives a workload's status.observedGeneration and status.collisionCount.
	Counters func(T) (observed int64, collisions *int32)
}

type entry = view.Entry[*appsv1.ControllerRevision]

// History is one workload's revisions, as one decision sees them.
type History struct {
	// Latest has the workload's template and the highest number, once the decision is committed.
	Latest *appsv1.ControllerRevision
	// Collisions is what status.collisionCount has to be.
	Collisions *int32

	in       loop.Input
	workload view.Any
	family   ownership.Family[*appsv1.ControllerRevision]
	// edited means that the status has yet to answer the spec.
	edited bool
	// record makes Latest, or gives it its number.
	record []loop.Change
}

// History reads a workload's.
func (k Keeper[T]) History(in loop.Input, workload view.Entry[T]) *History {
	observed, collisions := k.Counters(workload.Object)
	h := &History{
		Collisions: collisions, in: in, workload: view.Any{Object: workload.Object, Facts: workload.Facts},
		family: k.Family(in.View, workload), edited: observed != workload.Object.GetGeneration(),
	}
	slices.SortStableFunc(h.family.Members, func(a, b entry) int { return cmp.Compare(a.Object.Revision, b.Object.Revision) })

	data := encode(h.template())
	switch h.Latest = h.find(data); {
	case h.Latest == nil:
		h.Latest = h.newRevision(data, k.HashLabel)
		h.record = append(h.record, loop.Create(apps.ControllerRevisions, h.Latest).CausedBy(workload.Marks.Template).
			Because("revision %d of %s", h.Latest.Revision, h.title()))
	case h.Latest.Revision < h.highest():
		former := h.Latest.Revision
		h.Latest = h.Latest.DeepCopy()
		h.Latest.Revision = h.nextNumber()
		h.record = append(h.record, loop.Update(apps.ControllerRevisions, h.Latest).CausedBy(workload.Marks.Template).
			Because("revision %d of %s, which goes back to the template of revision %d", h.Latest.Revision, h.title(), former))
	}
	return h
}

func (h *History) template() *corev1.PodTemplateSpec { return apps.TemplateOf(h.workload.Object) }

func (h *History) title() string { return h.workload.Kind.GVK.Kind + " " + h.workload.Subject.Name }

// nameAndHash keeps the name short enough for a label, which is how a StatefulSet's pods refer to it.
func (h *History) nameAndHash() (name, hash string) {
	return NameAndHash(h.workload.Subject.Name, h.template(), new(ptr.Deref(h.Collisions, 0)), validation.DNS1123LabelMaxLength)
}

// find gives the newest revision that has the workload's template, or nil.
func (h *History) find(data []byte) *appsv1.ControllerRevision {
	for _, has := range []func(entry) bool{
		func(r entry) bool { return bytes.Equal(r.Object.Data.Raw, data) },
		func(r entry) bool { return equality.Semantic.DeepEqual(decode(r.Object), h.template()) },
		func(r entry) bool { // Admission may have changed the one that was made for it. Another would fare no better.
			name, _ := h.nameAndHash()
			return r.Subject.Name == name && r.Marks.Origin == h.workload.Marks.Template
		},
	} {
		for _, r := range slices.Backward(h.family.Members) {
			if has(r) {
				return r.Object
			}
		}
	}
	return nil
}

func (h *History) highest() int64 {
	if len(h.family.Members) == 0 {
		return 0
	}
	return h.family.Members[len(h.family.Members)-1].Object.Revision
}

// nextNumber is the one after all that have been used. Without an edit, a missing revision is damage, and gets its own back.
func (h *History) nextNumber() int64 {
	number := apps.RolloutOf(h.workload.Object).Revision
	if h.edited {
		number++
	}
	return max(number, h.highest()+1)
}

// newRevision counts a collision for as long as the name is taken, which gives another.
func (h *History) newRevision(data []byte, hashLabel string) *appsv1.ControllerRevision {
	workload := h.workload.Object
	name, hash := h.nameAndHash()
	for h.in.View.Lookup(apps.ControllerRevisions.Subject(workload.GetNamespace(), name)) != nil {
		h.Collisions = new(ptr.Deref(h.Collisions, 0) + 1)
		name, hash = h.nameAndHash()
	}
	annotations := maps.Clone(workload.GetAnnotations())
	delete(annotations, corev1.LastAppliedConfigAnnotation) // it would repeat the template
	return &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: workload.GetNamespace(), Name: name, Annotations: annotations,
			Labels:          labels.Merge(h.template().Labels, labels.Set{hashLabel: hash}),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(workload, h.workload.Kind.GVK)},
		},
		Data: runtime.RawExtension{Raw: data}, Revision: h.nextNumber(),
	}
}

// Template gives that of the revision with a name, or nil.
func (h *History) Template(name string) *corev1.PodTemplateSpec {
	if name == h.Latest.Name {
		return h.template()
	}
	if i := slices.IndexFunc(h.family.Members, func(r entry) bool { return r.Subject.Name == name }); i >= 0 {
		return decode(h.family.Members[i].Object)
	}
	return nil
}

// Prune deletes the oldest of the revisions that are not in use, down to a limit. A negative one keeps all.
func (h *History) Prune(limit int32, inUse func(*appsv1.ControllerRevision) bool) (changes []loop.Change) {
	unused := slices.DeleteFunc(slices.Clone(h.family.Members), func(r entry) bool {
		return limit < 0 || r.Marks.Deleting != 0 || r.Subject.Name == h.Latest.Name || inUse(r.Object)
	})
	for _, r := range unused[:max(0, len(unused)-max(0, int(limit)))] {
		changes = append(changes, loop.Delete(apps.ControllerRevisions.Kind, r.Object).CausedBy(h.workload.Marks.Spec).
			Because("revision %d is beyond the revisionHistoryLimit of %d", r.Object.Revision, limit))
	}
	return changes
}
