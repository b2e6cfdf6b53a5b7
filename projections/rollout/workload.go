package rollout

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/schemas/apps"
)

// state is what a replay needs of one version of a workload.
type state struct {
	revision        uint64
	images          []string
	paused, stalled bool
	// stopsFirst means that new pods wait for old ones to stop.
	stopsFirst bool
	minReady   time.Duration
}

func (w *Workload) read(stored []byte) (state, error) {
	obj, err := w.kind.Decode(stored)
	if err != nil {
		return state{}, err
	}
	s := state{revision: apps.LatestRevision(obj), images: imagesOf(apps.TemplateOf(obj)), paused: apps.Held(obj)}
	var minReadySeconds int32
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		minReadySeconds, s.paused, s.stopsFirst = obj.Spec.MinReadySeconds, obj.Spec.Paused, obj.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
		s.stalled = slices.ContainsFunc(obj.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
		})
	case *appsv1.StatefulSet:
		minReadySeconds, s.stopsFirst = obj.Spec.MinReadySeconds, true
	case *appsv1.DaemonSet:
		minReadySeconds, s.stopsFirst = obj.Spec.MinReadySeconds, !apps.Surges(obj)
	}
	s.minReady = time.Duration(minReadySeconds) * time.Second
	return s, nil
}

func imagesOf(template *corev1.PodTemplateSpec) []string {
	images := make([]string, len(template.Spec.Containers))
	for i := range images {
		images[i] = template.Spec.Containers[i].Image
	}
	return images
}
