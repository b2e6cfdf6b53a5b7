package registry

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"wake/reactors/apiserver/store"
	"wake/schemas/kind"
)

// tabler gives the rows that `kubectl get` prints.
type tabler struct{ kind *kind.Kind }

func (t tabler) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	now := store.Now(ctx)
	return tabulate(obj, options, t.kind.Columns, func(item runtime.Object) []any {
		return t.kind.Cells(item.(kind.Object), now)
	})
}

// tabulate makes a table of an object or of a list's items.
func tabulate(obj, options runtime.Object, columns []metav1.TableColumnDefinition, cells func(runtime.Object) []any) (*metav1.Table, error) {
	table := &metav1.Table{Rows: []metav1.TableRow{}}
	if o, ok := options.(*metav1.TableOptions); !ok || o == nil || !o.NoHeaders {
		table.ColumnDefinitions = columns
	}
	addRow := func(item runtime.Object) error {
		table.Rows = append(table.Rows, metav1.TableRow{Cells: cells(item), Object: runtime.RawExtension{Object: item}})
		return nil
	}
	switch obj := obj.(type) {
	case kind.Object:
		table.ResourceVersion = obj.GetResourceVersion()
		return table, addRow(obj)
	case metav1.ListInterface:
		table.ResourceVersion = obj.GetResourceVersion()
		table.Continue = obj.GetContinue()
		table.RemainingItemCount = obj.GetRemainingItemCount()
		return table, meta.EachListItem(obj.(runtime.Object), addRow)
	default:
		return nil, fmt.Errorf("a %T cannot be shown as a table", obj)
	}
}
