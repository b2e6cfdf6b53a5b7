package custom

import (
	"context"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"wake/reactors/apiserver/store"
	"wake/schemas/table"
)

const dateColumn = "date"

// tabler gives the rows that `kubectl get` prints, from a version's printer columns.
type tabler []apiextensionsv1.CustomResourceColumnDefinition

func newTabler(columns []apiextensionsv1.CustomResourceColumnDefinition) tabler {
	if len(columns) == 0 {
		return tabler{{Name: table.Age.Name, Type: dateColumn, Description: table.Age.Description, JSONPath: ".metadata.creationTimestamp"}}
	}
	return columns
}

// ConvertToTable has the library fetch dates as text, since it would count their ages from now even in the past.
func (t tabler) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	columns := slices.Clone(t)
	for i := range columns {
		if columns[i].Type == dateColumn {
			columns[i].Type = "string"
		}
	}
	// A parsed path is not safe to share between requests. One that does not parse ends the table there, as in Kubernetes.
	convertor, _ := tableconvertor.New(columns)
	result, err := convertor.ConvertToTable(ctx, obj, options)
	if err != nil {
		return nil, err
	}
	for i, column := range t {
		n := i + 1 // after the name
		if column.Type != dateColumn {
			continue
		}
		if n < len(result.ColumnDefinitions) {
			result.ColumnDefinitions[n].Type = dateColumn
		}
		for _, row := range result.Rows {
			if n < len(row.Cells) {
				row.Cells[n] = age(row.Cells[n], store.Now(ctx))
			}
		}
	}
	return result, nil
}

func age(cell any, now time.Time) any {
	text, ok := cell.(string)
	if !ok {
		return nil
	}
	var then metav1.Time
	if then.UnmarshalQueryParameter(text) != nil {
		return "<invalid>"
	}
	return table.Since(then.Time, now)
}
