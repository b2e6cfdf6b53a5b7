package apps

import (
	"cmp"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// DaemonSets is the DaemonSet kind.
var DaemonSets = kind.Define[appsv1.DaemonSetList](kind.Definition[*appsv1.DaemonSet]{
	Names: kind.Names{
		GVK: appsv1.SchemeGroupVersion.WithKind("DaemonSet"), Plural: "daemonsets", Namespaced: true,
		ShortNames: []string{"ds"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*appsv1.DaemonSet]{
		Default:        defaultDaemonSet,
		PrepareCreate:  prepareDaemonSet,
		PrepareUpdate:  prepareDaemonSetUpdate,
		PrepareStatus:  prepareDaemonSetStatus,
		Validate:       validateDaemonSet,
		ValidateUpdate: validateDaemonSetUpdate,
		ValidateStatus: validateDaemonSetStatus,
		Warn:           func(ds *appsv1.DaemonSet) []string { return warnTemplate(&ds.Spec.Template) },
		Cells:          daemonSetCells,
		EventType:      daemonSetEventType,
		Facets: func(ds *appsv1.DaemonSet) kind.Facets {
			return kind.Facets{Spec: &ds.Spec, Template: &ds.Spec.Template, Ready: [2]int32{ds.Status.NumberReady, ds.Status.NumberAvailable}}
		},
	},
	Columns: append([]table.Column{
		table.Name,
		table.Number("Desired", "How many nodes should run a pod."),
		table.Number("Current", "How many of those have one."),
		table.Number("Ready", "How many have one that is ready."),
		table.Number("Up-to-date", "How many have one with the latest template."),
		table.Number("Available", "How many have one that has been ready for minReadySeconds."),
		table.Text("Node Selector", "The labels that a node needs."),
		table.Age,
	}, table.TemplateColumns...),
})

func defaultDaemonSet(ds *appsv1.DaemonSet) {
	spec, strategy := &ds.Spec, &ds.Spec.UpdateStrategy
	spec.RevisionHistoryLimit = cmp.Or(spec.RevisionHistoryLimit, ptr.To[int32](10))
	strategy.Type = cmp.Or(strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		strategy.RollingUpdate = cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
		strategy.RollingUpdate.MaxUnavailable = cmp.Or(strategy.RollingUpdate.MaxUnavailable, new(intstr.FromInt32(1)))
	}
	if rolling := strategy.RollingUpdate; rolling != nil {
		rolling.MaxUnavailable = cmp.Or(rolling.MaxUnavailable, new(intstr.IntOrString))
		rolling.MaxSurge = cmp.Or(rolling.MaxSurge, new(intstr.IntOrString))
	}
	podspec.Default(&spec.Template.Spec)
}

// Surges reports whether a DaemonSet starts a node's new pod beside the old one, and not after it.
func Surges(ds *appsv1.DaemonSet) bool {
	strategy := ds.Spec.UpdateStrategy
	if strategy.Type != appsv1.RollingUpdateDaemonSetStrategyType || strategy.RollingUpdate == nil {
		return false
	}
	surge, err := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, 1, true)
	return err == nil && surge > 0
}

// TemplateGeneration counts the changes to a DaemonSet's template.
func TemplateGeneration(ds *appsv1.DaemonSet) int64 {
	generation, _ := strconv.ParseInt(ds.Annotations[appsv1.DeprecatedTemplateGeneration], 10, 63)
	return max(generation, 1)
}

func setTemplateGeneration(ds *appsv1.DaemonSet, generation int64) {
	metav1.SetMetaDataAnnotation(&ds.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.FormatInt(generation, 10))
}

func prepareDaemonSet(ds *appsv1.DaemonSet) {
	ds.Generation, ds.Status = 1, appsv1.DaemonSetStatus{}
	setTemplateGeneration(ds, TemplateGeneration(ds))
}

func prepareDaemonSetUpdate(ds, old *appsv1.DaemonSet) {
	ds.Status = old.Status
	if !equality.Semantic.DeepEqual(&ds.Spec, &old.Spec) {
		ds.Generation = old.Generation + 1
	}
	generation := TemplateGeneration(old)
	if !equality.Semantic.DeepEqual(&ds.Spec.Template, &old.Spec.Template) {
		generation++
	}
	setTemplateGeneration(ds, generation)
}

func prepareDaemonSetStatus(ds, old *appsv1.DaemonSet) {
	ds.Spec = old.Spec
	setTemplateGeneration(ds, TemplateGeneration(old))
}

func daemonSetEventType(ds, old *appsv1.DaemonSet) string {
	if !equality.Semantic.DeepEqual(&ds.Spec.Template, &old.Spec.Template) {
		return event.DaemonSetRevised
	}
	return ""
}

func daemonSetCells(ds *appsv1.DaemonSet, now time.Time) []any {
	s := &ds.Status
	return append([]any{
		ds.Name, int64(s.DesiredNumberScheduled), int64(s.CurrentNumberScheduled), int64(s.NumberReady),
		int64(s.UpdatedNumberScheduled), int64(s.NumberAvailable), labels.FormatLabels(ds.Spec.Template.Spec.NodeSelector), table.AgeOf(ds, now),
	}, table.TemplateCells(&ds.Spec.Template, ds.Spec.Selector)...)
}
