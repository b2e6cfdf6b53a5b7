package admission

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/admission"
	podresource "k8s.io/component-helpers/resource"

	"wake/projections/view"
	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/podspec"
)

// limitRangerAnnotation tells a pod's author which of its resources came from a LimitRange.
const limitRangerAnnotation = "kubernetes.io/limit-ranger"

// limitRanges gives new containers their namespace's default resources, and keeps pods and claims within its bounds.
type limitRanges struct {
	*admission.Handler
	view func() *view.View
}

func (l limitRanges) items(namespace string) (all []corev1.LimitRangeItem) {
	for entry := range view.List(l.view(), core.LimitRanges, namespace) {
		all = append(all, entry.Object.Spec.Limits...)
	}
	return all
}

func (l limitRanges) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pod, ok := podOf(a)
	if !ok || a.GetOperation() != admission.Create {
		return nil
	}
	var filled []string
	for _, item := range l.items(a.GetNamespace()) {
		if item.Type == corev1.LimitTypeContainer {
			filled = append(filled, fillContainers("container", pod.Spec.Containers, &item)...)
			filled = append(filled, fillContainers("init container", pod.Spec.InitContainers, &item)...)
		}
	}
	if len(filled) > 0 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, limitRangerAnnotation, "LimitRanger plugin set: "+strings.Join(filled, "; "))
	}
	return nil
}

// fillContainers says what it adds, as in "cpu, memory request for container web".
func fillContainers(role string, containers []corev1.Container, item *corev1.LimitRangeItem) (filled []string) {
	for i := range containers {
		c := &containers[i]
		fill := func(what string, list *corev1.ResourceList, defaults corev1.ResourceList) {
			var lacking []string
			for _, name := range check.Keys(defaults) {
				if _, ok := (*list)[name]; !ok {
					lacking = append(lacking, string(name))
				}
			}
			if len(lacking) > 0 {
				podspec.Supplement(list, defaults)
				filled = append(filled, fmt.Sprintf("%s %s for %s %s", strings.Join(lacking, ", "), what, role, c.Name))
			}
		}
		fill("request", &c.Resources.Requests, item.DefaultRequest)
		fill("limit", &c.Resources.Limits, item.Default)
	}
	return filled
}

func (l limitRanges) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	var breaches []error
	// A pod's resources cannot change, so one that is older than a range is left alone.
	if pod, ok := podOf(a); ok && a.GetOperation() == admission.Create {
		for _, item := range l.items(a.GetNamespace()) {
			breaches = append(breaches, podBreaches(pod, &item)...)
		}
	}
	if claim, ok := a.GetObject().(*corev1.PersistentVolumeClaim); ok && a.GetSubresource() == "" && resized(claim, a) {
		for _, item := range l.items(a.GetNamespace()) {
			if item.Type == corev1.LimitTypePersistentVolumeClaim {
				breaches = append(breaches, bounded{item: &item, requests: claim.Spec.Resources.Requests}.breaches()...)
			}
		}
	}
	if len(breaches) > 0 {
		return admission.NewForbidden(a, utilerrors.NewAggregate(breaches))
	}
	return nil
}

// resized reports whether a claim is new, or asks for another size than it did.
func resized(claim *corev1.PersistentVolumeClaim, a admission.Attributes) bool {
	old, ok := a.GetOldObject().(*corev1.PersistentVolumeClaim)
	return !ok || !old.Spec.Resources.Requests.Storage().Equal(*claim.Spec.Resources.Requests.Storage())
}

func podBreaches(pod *corev1.Pod, item *corev1.LimitRangeItem) (breaches []error) {
	if item.Type == corev1.LimitTypePod {
		own := podresource.PodResourcesOptions{ExcludeOverhead: true}
		return bounded{item, podresource.PodRequests(pod, own), podresource.PodLimits(pod, own)}.breaches()
	}
	if item.Type == corev1.LimitTypeContainer {
		for c := range podspec.Containers(&pod.Spec) {
			breaches = append(breaches, bounded{item, c.Resources.Requests, c.Resources.Limits}.breaches()...)
		}
	}
	return breaches
}

// bounded is a container, a pod or a claim, under the item for its type.
type bounded struct {
	item             *corev1.LimitRangeItem
	requests, limits corev1.ResourceList
}

func (b bounded) breaches() (all []error) {
	for _, rule := range []struct {
		form   string
		bounds corev1.ResourceList
		breach func(corev1.ResourceName) string
	}{
		{"minimum %s usage per %s is %s%s", b.item.Min, b.underMinimum},
		{"maximum %s usage per %s is %s%s", b.item.Max, b.overMaximum},
		{"%s max limit to request ratio per %s is %s%s", b.item.MaxLimitRequestRatio, b.overRatio},
	} {
		for _, name := range check.Keys(rule.bounds) {
			if how := rule.breach(name); how != "" {
				all = append(all, fmt.Errorf(rule.form, name, b.item.Type, new(rule.bounds[name]), how))
			}
		}
	}
	return all
}

// The methods below give the end of a sentence that states the bound, or "" if it is kept.

func (b bounded) underMinimum(name corev1.ResourceName) string {
	request, requested := b.requests[name]
	switch limit, limited := b.limits[name]; {
	case !requested:
		return ".  No request is specified"
	case request.Cmp(b.item.Min[name]) < 0:
		return ", but request is " + request.String()
	case limited && limit.Cmp(b.item.Min[name]) < 0:
		return ", but limit is " + limit.String()
	}
	return ""
}

func (b bounded) overMaximum(name corev1.ResourceName) string {
	request, requested := b.requests[name]
	switch limit, limited := b.limits[name]; {
	case b.item.Type == corev1.LimitTypePersistentVolumeClaim && !requested:
		return ".  No request is specified"
	case b.item.Type != corev1.LimitTypePersistentVolumeClaim && !limited:
		return ".  No limit is specified"
	case limit.Cmp(b.item.Max[name]) > 0:
		return ", but limit is " + limit.String()
	case request.Cmp(b.item.Max[name]) > 0:
		return ", but request is " + request.String()
	}
	return ""
}

func (b bounded) overRatio(name corev1.ResourceName) string {
	switch request, limit := b.requests[name], b.limits[name]; {
	case b.item.Type == corev1.LimitTypePersistentVolumeClaim:
	case request.IsZero():
		return ", but no request is specified or request is 0"
	case limit.IsZero():
		return ", but no limit is specified or limit is 0"
	case podspec.CompareRatio(limit, request, b.item.MaxLimitRequestRatio[name]) > 0:
		return fmt.Sprintf(", but provided ratio is %f", limit.AsApproximateFloat64()/request.AsApproximateFloat64())
	}
	return ""
}
