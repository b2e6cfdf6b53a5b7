package usage

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"wake/schemas/table"
)

var columns = []table.Column{
	table.Name,
	{Name: "cpu", Type: "string", Format: "quantity", Description: "Cores in use, on average over the window."},
	{Name: "memory", Type: "string", Format: "quantity", Description: "The working set."},
	{Name: "Window", Type: "string", Format: "duration", Description: "The time over which CPU use was measured."},
}

// ConvertToTable implements rest.TableConvertor.
func (Readings[T]) ConvertToTable(_ context.Context, obj, _ runtime.Object) (*metav1.Table, error) {
	t := &metav1.Table{ColumnDefinitions: columns, Rows: []metav1.TableRow{}}
	for _, item := range items(obj) {
		t.Rows = append(t.Rows, metav1.TableRow{Cells: cells(item), Object: runtime.RawExtension{Object: item}})
	}
	return t, nil
}

func cells(item runtime.Object) []any {
	var name string
	var total corev1.ResourceList
	var span metav1.Duration
	switch item := item.(type) {
	case *metrics.NodeMetrics:
		name, total, span = item.Name, item.Usage, item.Window
	case *metrics.PodMetrics:
		name, span = item.Name, item.Window
		for _, c := range item.Containers {
			total = quota.Add(total, c.Usage)
		}
	}
	return []any{name, total.Cpu().String(), total.Memory().String(), span.Duration.String()}
}

// items gives those of a list, or else the one object.
func items(obj runtime.Object) (all []runtime.Object) {
	switch list := obj.(type) {
	case *metrics.NodeMetricsList:
		for i := range list.Items {
			all = append(all, &list.Items[i])
		}
	case *metrics.PodMetricsList:
		for i := range list.Items {
			all = append(all, &list.Items[i])
		}
	default:
		all = append(all, obj)
	}
	return all
}
