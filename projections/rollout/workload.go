package rollout

import (
	"slices"
	"strconv"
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

// kinds reads a stored workload, by its resource. Such a kind's reactor emits event.RolloutStarted and
// event.RolloutCompleted, each caused by the change of template, and the projection indexes them.
var kinds = map[string]func(stored []byte) (state, error){
	apps.Deployments.Resource(): readDeployment,
}

func readDeployment(stored []byte) (state, error) {
	obj, err := apps.Deployments.Decode(stored)
	if err != nil {
		return state{}, err
	}
	d := obj.(*appsv1.Deployment)
	revision, _ := strconv.ParseUint(d.Annotations[apps.RevisionAnnotation], 10, 63) // 0 until the first start
	return state{
		revision: revision, images: imagesOf(&d.Spec.Template), paused: d.Spec.Paused,
		stalled: slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
		}),
		stopsFirst: d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType,
		minReady:   time.Duration(d.Spec.MinReadySeconds) * time.Second,
	}, nil
}

func imagesOf(template *corev1.PodTemplateSpec) []string {
	images := make([]string, len(template.Spec.Containers))
	for i := range images {
		images[i] = template.Spec.Containers[i].Image
	}
	return images
}
