package diagnosis

import (
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"wake/projections/view"
	"wake/schemas/apiextensions"
	"wake/schemas/report"
)

// definition reports a name that another definition holds.
func (w *walk) definition(d view.Entry[*apiextensions.Definition]) {
	c := apihelpers.FindCRDCondition(d.Object, apiextensionsv1.NamesAccepted)
	if c == nil || c.Status != apiextensionsv1.ConditionFalse {
		return
	}
	f := stuck(d, report.StageNames)
	f.Since, f.Cause = c.LastTransitionTime.Time, "it is not served, since the name "+c.Message
	if apiextensions.Established(d.Object) {
		f.Severity, f.Cause = report.SeverityWarning, "it keeps its old names, since "+c.Message
	}
	f.Next = fmt.Sprintf("choose another with %s, or delete the definition in %s that has it", kubectl("edit", d.Facts), d.Object.Spec.Group)
	w.add(f)
}

// custom goes by the conventions of operators: a condition that says whether the object is ready, and the objects that it owns.
func (w *walk) custom(entry view.Entry[*unstructured.Unstructured]) {
	var reported struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(entry.Object.Object, &reported) == nil {
		for _, c := range reported.Status.Conditions {
			if (c.Type == "Ready" || c.Type == "Available") && c.Status == metav1.ConditionFalse {
				f := stuck(entry, report.StageNotReady)
				f.Severity, f.Since = report.SeverityWarning, c.LastTransitionTime.Time
				f.Cause = strings.TrimRight(fmt.Sprintf("its operator says that it is not %s: %s: %s", strings.ToLower(c.Type), c.Reason, c.Message), ": ")
				f.Next = "read that operator's log, and " + kubectl("describe", entry.Facts)
				w.add(f)
			}
		}
	}
	for dependent := range w.View.Dependents(entry.Object.GetUID()) {
		if w.readable(dependent.Subject) {
			w.visit(dependent)
		}
	}
}
