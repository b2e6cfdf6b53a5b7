package deployment

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"wake/reactors/revision"
	"wake/schemas/apps"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// findCurrent finds the oldest ReplicaSet that has the Deployment's template, or nil.
func (p *plan) findCurrent() *draft {
	template := withoutHash(p.Object.Spec.Template)
	for _, s := range p.sets {
		if equality.Semantic.DeepEqual(withoutHash(s.Spec.Template), template) {
			return s
		}
	}
	// Admission may have changed the template of the set that was made for it. Another would fare no better.
	name, _ := p.nameAndHash()
	for _, s := range p.sets {
		if s.Name == name && s.stored.Marks.Template == s.stored.Marks.Created && s.stored.Marks.Created > p.Marks.Created {
			return s
		}
	}
	return nil
}

func withoutHash(template corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, hashLabel)
	return &template
}

func (p *plan) nameAndHash() (name, hash string) {
	return revision.NameAndHash(p.Object.Name, &p.Object.Spec.Template, p.collisions, validation.DNS1123SubdomainMaxLength)
}

// newSet drafts an empty ReplicaSet for the template. If its name is taken, it counts a collision, which gives another.
func (p *plan) newSet() *draft {
	s := &draft{}
	name, hash := p.nameAndHash()
	for {
		holder := p.in.View.Lookup(apps.ReplicaSets.Subject(p.Object.Namespace, name))
		if holder == nil {
			break
		}
		s.cause = max(s.cause, holder.Marks.Owners) // it may be the set that was released, and is being replaced
		p.collisions = new(ptr.Deref(p.collisions, 0) + 1)
		name, hash = p.nameAndHash()
	}
	hashed := labels.Set{hashLabel: hash}
	template, selector := p.Object.Spec.Template.DeepCopy(), p.Object.Spec.Selector.DeepCopy()
	template.Labels = labels.Merge(template.Labels, hashed)
	selector.MatchLabels = labels.Merge(selector.MatchLabels, hashed)
	s.ReplicaSet = &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.Object.Namespace, Name: name, Labels: maps.Clone(template.Labels),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.Object, p.Kind.GVK)},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32), Selector: selector, Template: *template},
	}
	return s
}
