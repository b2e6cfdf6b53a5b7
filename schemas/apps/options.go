package apps

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/core"
	"wake/schemas/event"
)

// The annotations by which a Deployment opts in, with the value "true", to what Kubernetes does not do.
const (
	RollbackOnFailure     = "wake/rollback-on-failure"
	RestartOnConfigChange = "wake/restart-on-config-change"
)

// OptedIn reports whether a Deployment asks for one of those.
func OptedIn(d *appsv1.Deployment, annotation string) bool {
	return d.Annotations[annotation] == "true"
}

// warnOptions names the attempts to opt in that would otherwise do nothing in silence.
func warnOptions(d *appsv1.Deployment) (warnings []string) {
	for _, annotation := range []string{RollbackOnFailure, RestartOnConfigChange} {
		if value, set := d.Annotations[annotation]; set && value != "true" && value != "false" {
			warnings = append(warnings, fmt.Sprintf(`metadata.annotations[%s]: is off, since only "true" turns it on`, annotation))
		}
		if _, set := d.Spec.Template.Annotations[annotation]; set {
			warnings = append(warnings, fmt.Sprintf("spec.template.metadata.annotations[%s]: has no effect here; put it on the Deployment itself", annotation))
		}
	}
	return warnings
}

// ReasonStalled is that of the Progressing condition of a rollout that has passed its deadline.
const ReasonStalled = "ProgressDeadlineExceeded"

// Stalled reports whether a Deployment's status says that its rollout has passed its progress deadline.
func Stalled(d *appsv1.Deployment) bool {
	return slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentProgressing && c.Reason == ReasonStalled
	})
}

// WatchedConfig lists the ConfigMaps and Secrets whose change is to roll a Deployment's pods.
// A login for a registry is not among them: it is renewed often, and no running container depends on it.
func WatchedConfig(d *appsv1.Deployment) []event.Subject {
	if !OptedIn(d, RestartOnConfigChange) {
		return nil
	}
	pod := &corev1.Pod{ObjectMeta: d.ObjectMeta, Spec: d.Spec.Template.Spec}
	pod.Spec.ImagePullSecrets = nil
	return core.PodSources(pod)
}

func deploymentIndexes(d *appsv1.Deployment) (terms []string) {
	for _, source := range WatchedConfig(d) {
		terms = append(terms, core.Uses(source))
	}
	return terms
}
