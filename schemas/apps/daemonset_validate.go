package apps

import (
	appsv1 "k8s.io/api/apps/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

func validateDaemonSet(ds *appsv1.DaemonSet) field.ErrorList {
	f, spec := check.Namespaced(&ds.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec"), &ds.Spec
	check.NotNegative(f.Child("minReadySeconds"), spec.MinReadySeconds)
	check.NotNegative(f.Child("revisionHistoryLimit"), ptr.Deref(spec.RevisionHistoryLimit, 0))

	// A selector that is missing or unreadable is reported only as one that matches nothing, as in Kubernetes.
	checkSelector(f.Child("selector"), spec.Selector)
	matcher, _ := metav1.LabelSelectorAsSelector(spec.Selector)
	checkLastingTemplate(f.Child("template"), matcher, &spec.Template)

	f, strategy := f.Child("updateStrategy"), spec.UpdateStrategy
	check.OneOf(f, strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
	if strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType && strategy.RollingUpdate != nil {
		checkDaemonPace(f.Child("rollingUpdate"), strategy.RollingUpdate)
	}
	return f.Faults()
}

func checkDaemonPace(f check.Field, rolling *appsv1.RollingUpdateDaemonSet) {
	surgeLimit := ptr.Deref(rolling.MaxSurge, intstr.IntOrString{})
	unavailable := checkPortion(f.Child("maxUnavailable"), ptr.Deref(rolling.MaxUnavailable, intstr.IntOrString{}))
	switch surge := checkPortion(f.Child("maxSurge"), surgeLimit); {
	case unavailable != 0 && surge != 0:
		f.Child("maxSurge").Invalid(surgeLimit, "may not be set unless maxUnavailable is 0")
	case unavailable == 0 && surge == 0:
		f.Child("maxUnavailable").Required("may not be 0 when maxSurge is 0")
	}
}

func validateDaemonSetUpdate(ds, old *appsv1.DaemonSet) field.ErrorList {
	root := check.Update(&ds.ObjectMeta, &old.ObjectMeta, validateDaemonSet(ds)...)
	root.Child("spec", "selector").Immutable(ds.Spec.Selector, old.Spec.Selector)
	return root.Faults()
}

func validateDaemonSetStatus(ds, old *appsv1.DaemonSet) field.ErrorList {
	f, s := check.Update(&ds.ObjectMeta, &old.ObjectMeta).Child("status"), &ds.Status
	check.NotNegative(f.Child("observedGeneration"), s.ObservedGeneration)
	check.NotNegative(f.Child("desiredNumberScheduled"), s.DesiredNumberScheduled)
	check.NotNegative(f.Child("currentNumberScheduled"), s.CurrentNumberScheduled)
	check.NotNegative(f.Child("updatedNumberScheduled"), s.UpdatedNumberScheduled)
	check.NotNegative(f.Child("numberMisscheduled"), s.NumberMisscheduled)
	check.NotNegative(f.Child("numberReady"), s.NumberReady)
	check.NotNegative(f.Child("numberAvailable"), s.NumberAvailable)
	check.NotNegative(f.Child("numberUnavailable"), s.NumberUnavailable)
	checkCollisions(f, s.CollisionCount, old.Status.CollisionCount)
	return f.Faults()
}
