package apps

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// Deployments is the Deployment kind.
var Deployments = kind.Define[appsv1.DeploymentList](kind.Definition[*appsv1.Deployment]{
	Names: kind.Names{
		GVK: appsv1.SchemeGroupVersion.WithKind("Deployment"), Plural: "deployments", Namespaced: true,
		ShortNames: []string{"deploy"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*appsv1.Deployment]{
		Default:        defaultDeployment,
		PrepareCreate:  func(d *appsv1.Deployment) { d.Generation, d.Status = 1, appsv1.DeploymentStatus{} },
		PrepareUpdate:  prepareDeploymentUpdate,
		PrepareStatus:  func(d, old *appsv1.Deployment) { d.Spec, d.Labels = old.Spec, old.Labels },
		Validate:       validateDeployment,
		ValidateUpdate: validateDeploymentUpdate,
		ValidateStatus: validateDeploymentStatus,
		Warn:           func(d *appsv1.Deployment) []string { return append(warnTemplate(&d.Spec.Template), warnOptions(d)...) },
		Cells:          deploymentCells,
		EventType:      deploymentEventType,
		Facets: func(d *appsv1.Deployment) kind.Facets {
			return kind.Facets{
				Spec: &d.Spec, Template: &d.Spec.Template, Scale: d.Spec.Replicas,
				Ready:    [2]int32{d.Status.ReadyReplicas, d.Status.AvailableReplicas},
				Progress: Stalled(d), Options: [2]bool{OptedIn(d, RollbackOnFailure), OptedIn(d, RestartOnConfigChange)},
			}
		},
		Indexes: deploymentIndexes,
	},
	Columns: append([]table.Column{
		table.Name,
		table.Text("Ready", "How many of the wanted pods are ready."),
		table.Text("Up-to-date", "How many pods have the latest template."),
		table.Text("Available", "How many pods have been ready for minReadySeconds."),
		table.Age,
	}, table.TemplateColumns...),
})

func defaultDeployment(d *appsv1.Deployment) {
	spec := &d.Spec
	spec.Replicas = cmp.Or(spec.Replicas, ptr.To[int32](1))
	spec.RevisionHistoryLimit = cmp.Or(spec.RevisionHistoryLimit, ptr.To[int32](10))
	spec.ProgressDeadlineSeconds = cmp.Or(spec.ProgressDeadlineSeconds, ptr.To[int32](600))
	spec.Strategy.Type = cmp.Or(spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		rolling := cmp.Or(spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		rolling.MaxSurge = cmp.Or(rolling.MaxSurge, ptr.To(intstr.FromString("25%")))
		rolling.MaxUnavailable = cmp.Or(rolling.MaxUnavailable, ptr.To(intstr.FromString("25%")))
		spec.Strategy.RollingUpdate = rolling
	}
	podspec.Default(&spec.Template.Spec)
}

// prepareDeploymentUpdate counts a change of annotations as a generation too, because ReplicaSets inherit them.
func prepareDeploymentUpdate(d, old *appsv1.Deployment) {
	d.Status = old.Status
	if !maps.Equal(d.Annotations, old.Annotations) || !equality.Semantic.DeepEqual(&d.Spec, &old.Spec) {
		d.Generation = old.Generation + 1
	}
}

func deploymentEventType(d, old *appsv1.Deployment) string {
	switch {
	case !equality.Semantic.DeepEqual(&d.Spec.Template, &old.Spec.Template):
		return event.DeploymentRevised
	case !ptr.Equal(d.Spec.Replicas, old.Spec.Replicas):
		return event.DeploymentScaled
	case d.Spec.Paused && !old.Spec.Paused:
		return event.DeploymentPaused
	case !d.Spec.Paused && old.Spec.Paused:
		return event.DeploymentResumed
	default:
		return ""
	}
}

func deploymentCells(d *appsv1.Deployment, now time.Time) []any {
	return append([]any{
		d.Name, fmt.Sprintf("%d/%d", d.Status.ReadyReplicas, ptr.Deref(d.Spec.Replicas, 0)),
		int64(d.Status.UpdatedReplicas), int64(d.Status.AvailableReplicas), table.AgeOf(d, now),
	}, table.TemplateCells(&d.Spec.Template, d.Spec.Selector)...)
}
