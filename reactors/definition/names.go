package definition

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apiextensions"
	"wake/schemas/event"
)

// name accepts the names that are free. A definition is established once all have been, and then stays so.
func name(in loop.Input, d entry) []loop.Change {
	next := d.Object.DeepCopy()
	conflict := acceptNames(in.View, next)
	set := func(what apiextensionsv1.CustomResourceDefinitionConditionType, holds bool, reason, message string) {
		status := apiextensionsv1.ConditionFalse
		if holds {
			status = apiextensionsv1.ConditionTrue
		}
		apiextensions.SetCondition(next, apiextensions.Condition{Type: what, Status: status, Reason: reason, Message: message}, in.Now)
	}
	change, established := loop.UpdateStatus(definitions, next), apiextensions.Established(d.Object)
	switch {
	case conflict != nil:
		set(apiextensionsv1.NamesAccepted, false, conflict.reason, fmt.Sprintf("%q is already in use", conflict.name))
		if !established {
			set(apiextensionsv1.Established, false, "NotAccepted", "not all names are accepted")
		}
		change = change.As(event.NamesConflicted).Because("%s has the name %q", conflict.holder, conflict.name)
	case established:
		set(apiextensionsv1.NamesAccepted, true, "NoConflicts", "no conflicts found")
		change = change.As(event.NamesAccepted).Because("no other definition in its group has these names")
	default:
		set(apiextensionsv1.NamesAccepted, true, "NoConflicts", "no conflicts found")
		set(apiextensionsv1.Established, true, "InitialNamesAccepted", "the initial names have been accepted")
		change = change.As(event.DefinitionEstablished).Because("its names are free, so %s is served", next.Spec.Names.Kind)
	}
	if apihelpers.IsProtectedCommunityGroup(next.Spec.Group) {
		state, message := apihelpers.GetAPIApprovalState(next.Annotations)
		if state == apihelpers.APIApproved {
			set(apiextensionsv1.KubernetesAPIApprovalPolicyConformant, true, "ApprovedAnnotation", message)
		} else {
			set(apiextensionsv1.KubernetesAPIApprovalPolicyConformant, false, "UnapprovedAnnotation", message)
		}
	}
	if equality.Semantic.DeepEqual(next.Status, d.Object.Status) {
		return nil
	}
	return []loop.Change{change.CausedBy(namingCause(in.View, d))}
}

// conflict is a name that another definition holds.
type conflict struct{ reason, name, holder string }

// acceptNames moves each of the wanted names that is free into the status, and gives the last that is not.
func acceptNames(v *view.View, d *apiextensions.Definition) (last *conflict) {
	resource := func(name string) string { return apiextensions.ResourceClaim(d.Spec.Group, name) }
	kind := func(name string) string {
		return apiextensions.KindClaim(schema.GroupKind{Group: d.Spec.Group, Kind: name})
	}
	free := func(reason string, claim func(string) string, names ...string) bool {
		for _, name := range names {
			if holder := v.Holder(claim(name)); holder != nil && holder.Subject.Name != d.Name {
				last = &conflict{reason, name, holder.Subject.Name}
				return false
			}
		}
		return true
	}
	wanted, accepted := d.Spec.Names, &d.Status.AcceptedNames
	if free("PluralConflict", resource, wanted.Plural) {
		accepted.Plural = wanted.Plural
	}
	if free("SingularConflict", resource, wanted.Singular) {
		accepted.Singular = wanted.Singular
	}
	if free("ShortNamesConflict", resource, wanted.ShortNames...) {
		accepted.ShortNames = slices.Clone(wanted.ShortNames)
	}
	if free("KindConflict", kind, wanted.Kind) {
		accepted.Kind = wanted.Kind
	}
	if free("ListKindConflict", kind, wanted.ListKind) {
		accepted.ListKind = wanted.ListKind
	}
	accepted.Categories = slices.Clone(wanted.Categories)
	return last
}

// namingCause is the definition's own last edit unless it was waiting for a name. Then it is the later change in its
// group, if there is one, that set the name free.
func namingCause(v *view.View, d entry) event.Seq {
	cause := d.Version
	if cause == d.Marks.Spec || !apihelpers.IsCRDConditionFalse(d.Object, apiextensionsv1.NamesAccepted) {
		return cause
	}
	for sibling := range view.Indexed(v, definitions, d.Object.Spec.Group) {
		cause = max(cause, sibling.Version)
	}
	for t := range v.DeletedSince(d.Version) {
		if _, group, _ := strings.Cut(t.Subject.Name, "."); t.Subject.Resource == definitions.Resource() && group == d.Object.Spec.Group {
			return t.Deleted
		}
	}
	return cause
}
