// Package replica is what ReplicaSets, StatefulSets and DaemonSets have in common: they make pods from a template,
// count those that are available, and replace those that end. Jobs make theirs in the same way.
package replica

import (
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Pod is a pod in a view.
type Pod = view.Entry[*corev1.Pod]

// Active reports whether a pod runs or will, and is not on its way out.
func Active(p *corev1.Pod) bool { return p.DeletionTimestamp == nil && !core.PodFinished(p) }

// Owner is a set of any of those kinds, for the length of one decision.
type Owner struct {
	in       loop.Input
	set      view.Any
	minReady time.Duration

	random *rand.Rand
	named  sets.Set[string]
	past   map[string]predecessor
}

// OwnerOf starts a decision on a set.
func OwnerOf[T kind.Object](in loop.Input, set view.Entry[T], minReadySeconds int32) *Owner {
	return &Owner{in: in, set: view.Any{Object: set.Object, Facts: set.Facts}, minReady: time.Duration(minReadySeconds) * time.Second}
}

// Leaving reports whether the set or its namespace is being deleted. It then neither makes pods nor deletes them.
func (o *Owner) Leaving() bool {
	namespace, ok := view.Get(o.in.View, core.Namespaces, "", o.set.Subject.Namespace)
	return o.set.Marks.Deleting != 0 || (ok && namespace.Marks.Deleting != 0)
}

// NewPod makes a pod of the set's, which has no name yet.
func (o *Owner) NewPod(template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       o.set.Subject.Namespace,
			GenerateName:    o.Prefix(),
			Labels:          template.Labels,
			Annotations:     template.Annotations,
			Finalizers:      template.Finalizers,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(o.set.Object, o.set.Kind.GVK)},
		},
		Spec: template.Spec,
	}
}

// Prefix is the generateName of the set's pods.
func (o *Owner) Prefix() string {
	name := o.set.Subject.Name
	if len(name) == validation.DNS1123SubdomainMaxLength {
		return name
	}
	return name + "-"
}

// Create makes a pod. One without a name gets one that is neither in use nor taken by this decision.
func (o *Owner) Create(p *corev1.Pod) loop.Change {
	if p.Name == "" {
		if o.random == nil {
			o.random, o.named = o.in.Rand(), sets.New[string]()
		}
		for p.Name == "" || o.named.Has(p.Name) || o.in.View.Lookup(core.Pods.SubjectOf(p)) != nil {
			p.Name = loop.GenerateName(o.random, p.GenerateName)
		}
		o.named.Insert(p.Name)
	}
	return loop.Create(core.Pods, p).Noticing(o.Notice("SuccessfulCreate", "Created pod: "+p.Name))
}

// Delete deletes a pod.
func (o *Owner) Delete(p *corev1.Pod) loop.Change {
	return loop.Delete(core.Pods.Kind, p).Noticing(o.Notice("SuccessfulDelete", "Deleted pod: "+p.Name))
}

// Notice is a line for `kubectl describe` of the set.
func (o *Owner) Notice(reason, message string) event.Notice {
	return event.Notice{Reason: reason, Message: message, Regarding: o.set.Kind.Reference(o.set.Object)}
}

// availableAt is when a ready pod has been so for minReadySeconds.
func (o *Owner) availableAt(p *corev1.Pod) time.Time {
	return core.PodCondition(&p.Status, corev1.PodReady).LastTransitionTime.Add(o.minReady)
}

// Available reports whether a pod has been ready for the set's minReadySeconds.
func (o *Owner) Available(p *corev1.Pod) bool {
	return core.PodReady(p) && (o.minReady == 0 || !o.availableAt(p).After(o.in.Now))
}

// NextAvailable is when time alone next makes one of the pods available, or zero.
func (o *Owner) NextAvailable(pods []Pod) time.Time {
	var wake loop.Decision
	for _, p := range pods {
		if core.PodReady(p.Object) && !o.Available(p.Object) {
			wake.WakeBy(o.availableAt(p.Object))
		}
	}
	return wake.WakeAt
}
