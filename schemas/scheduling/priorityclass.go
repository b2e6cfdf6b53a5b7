// Package scheduling defines the kind of the scheduling.k8s.io API group.
package scheduling

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// PriorityClasses is the PriorityClass kind.
var PriorityClasses = kind.Define[schedulingv1.PriorityClassList](kind.Definition[*schedulingv1.PriorityClass]{
	Names: kind.Names{
		GVK: schedulingv1.SchemeGroupVersion.WithKind("PriorityClass"), Plural: "priorityclasses", ShortNames: []string{"pc"},
	},
	Rules: kind.Rules[*schedulingv1.PriorityClass]{
		Default: func(c *schedulingv1.PriorityClass) {
			c.PreemptionPolicy = cmp.Or(c.PreemptionPolicy, new(corev1.PreemptLowerPriority))
		},
		PrepareCreate:  func(c *schedulingv1.PriorityClass) { c.Generation = 1 },
		Validate:       validateClass,
		ValidateUpdate: validateClassUpdate,
		Cells: func(c *schedulingv1.PriorityClass, now time.Time) []any {
			return []any{c.Name, int64(c.Value), c.GlobalDefault, table.AgeOf(c, now), string(ptr.Deref(c.PreemptionPolicy, ""))}
		},
	},
	Columns: []table.Column{
		table.Name,
		table.Number("Value", "The priority of the class's pods."),
		{Name: "Global-Default", Type: "boolean", Description: "Whether pods that name no class get this one."},
		table.Age,
		table.Text("PreemptionPolicy", "Whether the class's pods may preempt others."),
	},
})

const (
	systemPrefix = "system-"
	// highestOrdinary is the most that a class other than the system's may have.
	highestOrdinary = 1_000_000_000
)

// SystemClasses are those that every cluster has. Callers do not change them.
var SystemClasses = []*schedulingv1.PriorityClass{
	systemClass("cluster-critical", 2_000_000_000, "For pods that the cluster cannot do without, on whichever node."),
	systemClass("node-critical", 2_000_001_000, "For pods that their node cannot do without."),
}

func systemClass(name string, value int32, description string) *schedulingv1.PriorityClass {
	return &schedulingv1.PriorityClass{
		ObjectMeta: metav1.ObjectMeta{Name: systemPrefix + name},
		Value:      value, Description: description, PreemptionPolicy: new(corev1.PreemptLowerPriority),
	}
}

// SystemClass finds one of SystemClasses, or nil.
func SystemClass(name string) *schedulingv1.PriorityClass {
	for _, c := range SystemClasses {
		if c.Name == name {
			return c
		}
	}
	return nil
}

func validateClass(c *schedulingv1.PriorityClass) field.ErrorList {
	root := check.ClusterWide(&c.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	if strings.HasPrefix(c.Name, systemPrefix) {
		system := SystemClass(c.Name)
		root.Child("metadata", "name").ForbiddenIf(system == nil || system.Value != c.Value || c.GlobalDefault,
			"names that begin with "+systemPrefix+" are kept for the system's own classes")
	} else {
		root.Child("value").ForbiddenIf(c.Value > highestOrdinary, fmt.Sprintf("may be at most %d", highestOrdinary))
	}
	if c.PreemptionPolicy != nil {
		check.NeedOneOf(root.Child("preemptionPolicy"), *c.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
	return root.Faults()
}

func validateClassUpdate(c, old *schedulingv1.PriorityClass) field.ErrorList {
	root := check.Update(&c.ObjectMeta, &old.ObjectMeta)
	root.Child("value").ForbiddenIf(c.Value != old.Value, "may not be changed in an update")
	root.Child("preemptionPolicy").Immutable(c.PreemptionPolicy, old.PreemptionPolicy)
	return root.Faults()
}
