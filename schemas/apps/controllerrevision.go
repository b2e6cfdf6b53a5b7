package apps

import (
	"bytes"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// ControllerRevisions is the ControllerRevision kind.
var ControllerRevisions = kind.Define[appsv1.ControllerRevisionList](kind.Definition[*appsv1.ControllerRevision]{
	Names: kind.Names{GVK: appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), Plural: "controllerrevisions", Namespaced: true},
	Rules: kind.Rules[*appsv1.ControllerRevision]{
		Validate: validateControllerRevision,
		ValidateUpdate: func(r, old *appsv1.ControllerRevision) field.ErrorList {
			root := check.Update(&r.ObjectMeta, &old.ObjectMeta)
			check.NotNegative(root.Child("revision"), r.Revision)
			root.Child("data").Immutable(r.Data, old.Data)
			return root.Faults()
		},
		Cells: func(r *appsv1.ControllerRevision, now time.Time) []any {
			return []any{r.Name, controllerOf(r), r.Revision, table.AgeOf(r, now)}
		},
		EventType: func(r, old *appsv1.ControllerRevision) string {
			if r.Revision != old.Revision {
				return event.RevisionReused
			}
			return core.OwnershipEventType(r, old)
		},
	},
	Columns: []table.Column{
		table.Name, table.Text("Controller", "The workload whose revision it is."),
		table.Text("Revision", "Its place in that workload's history."), table.Age,
	},
})

func validateControllerRevision(r *appsv1.ControllerRevision) field.ErrorList {
	root := check.Namespaced(&r.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	check.NotNegative(root.Child("revision"), r.Revision)
	if r.Data.Raw == nil {
		root.Child("data").Required("")
	} else if !bytes.HasPrefix(r.Data.Raw, []byte("{")) {
		root.Child("data").Required("must be a JSON object")
	}
	return root.Faults()
}

// controllerOf reads like statefulset.apps/redis.
func controllerOf(obj metav1.Object) string {
	ref := metav1.GetControllerOfNoCopy(obj)
	if ref == nil {
		return table.None
	}
	return strings.ToLower(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind().String()) + "/" + ref.Name
}
