// Package usage serves metrics.k8s.io: what nodes and pods use now, as their agents read it. It stores nothing.
package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/request"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/nodelink"
)

// Meter takes readings, and leaves out what has none.
type Meter interface {
	Nodes(ctx context.Context, names []string) map[string]*nodelink.Usage
	Pods(ctx context.Context, pods []*corev1.Pod) map[types.UID]nodelink.PodUsage
}

// Meters finds the leader's.
type Meters func(context.Context) (Meter, error)

// Readings is the resource for the usage of one kind of object.
type Readings[T kind.Object] struct {
	kind    kind.Of[T]
	view    func() *view.View
	meters  Meters
	newList func() runtime.Object
	// measure gives a list with an item for each object that has a reading.
	measure func(context.Context, Meter, []T) runtime.Object
}

// Nodes serves NodeMetrics.
func Nodes(current func() *view.View, meters Meters) Readings[*corev1.Node] {
	newList := func() runtime.Object { return &metrics.NodeMetricsList{} }
	return Readings[*corev1.Node]{core.Nodes, current, meters, newList, func(ctx context.Context, meter Meter, nodes []*corev1.Node) runtime.Object {
		names := make([]string, len(nodes))
		for i, node := range nodes {
			names[i] = node.Name
		}
		readings, list := meter.Nodes(ctx, names), &metrics.NodeMetricsList{Items: []metrics.NodeMetrics{}}
		for _, node := range nodes {
			if r := readings[node.Name]; r != nil && !r.To.IsZero() {
				list.Items = append(list.Items, metrics.NodeMetrics{
					ObjectMeta: identity(node, r.Span), Timestamp: metav1.NewTime(r.To), Window: window(r.Span), Usage: amounts(r.Node),
				})
			}
		}
		return list
	}}
}

// Pods serves PodMetrics.
func Pods(current func() *view.View, meters Meters) Readings[*corev1.Pod] {
	newList := func() runtime.Object { return &metrics.PodMetricsList{} }
	return Readings[*corev1.Pod]{core.Pods, current, meters, newList, func(ctx context.Context, meter Meter, pods []*corev1.Pod) runtime.Object {
		readings, list := meter.Pods(ctx, pods), &metrics.PodMetricsList{Items: []metrics.PodMetrics{}}
		for _, pod := range pods {
			r, ok := readings[pod.UID]
			if !ok {
				continue
			}
			item := metrics.PodMetrics{ObjectMeta: identity(pod, r.Span), Timestamp: metav1.NewTime(r.To), Window: window(r.Span)}
			for _, name := range slices.Sorted(maps.Keys(r.Containers)) {
				item.Containers = append(item.Containers, metrics.ContainerMetrics{Name: name, Usage: amounts(r.Containers[name])})
			}
			list.Items = append(list.Items, item)
		}
		return list
	}}
}

func identity(obj metav1.Object, span nodelink.Span) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName(), Labels: obj.GetLabels(), CreationTimestamp: metav1.NewTime(span.To)}
}

func window(span nodelink.Span) metav1.Duration {
	return metav1.Duration{Duration: span.To.Sub(span.From).Round(time.Millisecond)}
}

func amounts(load nodelink.Load) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewScaledQuantity(load.NanoCores, resource.Nano),
		corev1.ResourceMemory: *resource.NewQuantity(load.Bytes, resource.BinarySI),
	}
}

// NewList implements rest.Lister.
func (r Readings[T]) NewList() runtime.Object { return r.newList() }

// List implements rest.Lister. It is never cut into pages.
func (r Readings[T]) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	meter, err := r.meter(ctx)
	if err != nil {
		return nil, err
	}
	byLabel, byField := labels.Everything(), fields.Everything()
	if options.LabelSelector != nil {
		byLabel = options.LabelSelector
	}
	if options.FieldSelector != nil {
		byField = options.FieldSelector
	}
	var selected []T
	for entry := range view.Select(r.view(), r.kind, request.NamespaceValue(ctx), byLabel) {
		if byField.Empty() || byField.Matches(r.fields(entry.Object)) {
			selected = append(selected, entry.Object)
		}
	}
	return r.measure(ctx, meter, selected), nil
}

func (r Readings[T]) fields(obj T) fields.Set {
	set := fields.Set{"metadata.name": obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	maps.Copy(set, r.kind.Fields(obj))
	return set
}

// Get implements rest.Getter.
func (r Readings[T]) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	meter, err := r.meter(ctx)
	if err != nil {
		return nil, err
	}
	missing := apierrors.NewNotFound(metrics.Resource(r.kind.Plural), name)
	entry, ok := view.Get(r.view(), r.kind, request.NamespaceValue(ctx), name)
	if !ok {
		return nil, missing
	}
	if found := items(r.measure(ctx, meter, []T{entry.Object})); len(found) > 0 {
		return found[0], nil
	}
	missing.ErrStatus.Message = fmt.Sprintf("%s has no reading: it is not running, or the node's agent does not answer", entry.Subject)
	return nil, missing
}

func (r Readings[T]) meter(ctx context.Context) (Meter, error) {
	if _, past := store.PastOf(ctx); past {
		return nil, apierrors.NewBadRequest("usage is not kept, so the past has none; `wake why hpa/NAME` shows the readings behind an autoscaler's last step")
	}
	return r.meters(ctx)
}
