package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
)

// Unscheduled is the index term of the pods that have no node.
const Unscheduled = "unscheduled"

// Uses is the index term of the pods that have a node and use a ConfigMap, Secret or claim.
func Uses(source event.Subject) string { return "uses " + source.String() }

func podIndexes(pod *corev1.Pod) []string {
	if pod.Spec.NodeName == "" {
		return []string{Unscheduled}
	}
	terms := hostPortIndexes(pod)
	for _, source := range append(PodSources(pod), PodClaims(pod)...) {
		terms = append(terms, Uses(source))
	}
	return terms
}

// PodSources lists, once each, the ConfigMaps and Secrets that a pod reads. Its node may see no others.
func PodSources(pod *corev1.Pod) []event.Subject {
	return (&sources{namespace: pod.Namespace, withOptional: true}).of(pod)
}

// PodNeeds lists those of its sources without which a pod does not start.
func PodNeeds(pod *corev1.Pod) []event.Subject { return (&sources{namespace: pod.Namespace}).of(pod) }

func (s *sources) of(pod *corev1.Pod) []event.Subject {
	for _, ref := range pod.Spec.ImagePullSecrets {
		s.secret(ref.Name, new(true))
	}
	for i := range pod.Spec.Volumes {
		s.volume(&pod.Spec.Volumes[i])
	}
	for c := range podspec.AllContainers(&pod.Spec) {
		s.container(c)
	}
	slices.SortFunc(s.found, event.Subject.Compare)
	return slices.Compact(s.found)
}

type sources struct {
	namespace    string
	withOptional bool
	found        []event.Subject
}

func (s *sources) configMap(name string, optional *bool) { s.add(ConfigMaps.Kind, name, optional) }
func (s *sources) secret(name string, optional *bool)    { s.add(Secrets.Kind, name, optional) }

func (s *sources) add(k *kind.Kind, name string, optional *bool) {
	if s.withOptional || optional == nil || !*optional {
		s.found = append(s.found, k.Subject(s.namespace, name))
	}
}

func (s *sources) volume(v *corev1.Volume) {
	switch {
	case v.ConfigMap != nil:
		s.configMap(v.ConfigMap.Name, v.ConfigMap.Optional)
	case v.Secret != nil:
		s.secret(v.Secret.SecretName, v.Secret.Optional)
	case v.CSI != nil && v.CSI.NodePublishSecretRef != nil:
		s.secret(v.CSI.NodePublishSecretRef.Name, nil)
	case v.Projected != nil:
		for _, p := range v.Projected.Sources {
			if p.ConfigMap != nil {
				s.configMap(p.ConfigMap.Name, p.ConfigMap.Optional)
			}
			if p.Secret != nil {
				s.secret(p.Secret.Name, p.Secret.Optional)
			}
		}
	}
}

func (s *sources) container(c *corev1.Container) {
	for _, from := range c.EnvFrom {
		if from.ConfigMapRef != nil {
			s.configMap(from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
		}
		if from.SecretRef != nil {
			s.secret(from.SecretRef.Name, from.SecretRef.Optional)
		}
	}
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			s.configMap(ref.Name, ref.Optional)
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			s.secret(ref.Name, ref.Optional)
		}
	}
}
