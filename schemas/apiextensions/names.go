package apiextensions

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A definition holds its accepted names as claims, so the sequencer lets no two in a group have the same.

// ResourceClaim is the claim to a plural, a singular or a short name.
func ResourceClaim(group, name string) string { return "resource/" + group + "/" + name }

// KindClaim is the claim to the name of a kind or of its list.
func KindClaim(gk schema.GroupKind) string { return "kind/" + gk.Group + "/" + gk.Kind }

func claims(d *Definition) (all []string) {
	names := d.Status.AcceptedNames
	for _, name := range append([]string{names.Plural, names.Singular}, names.ShortNames...) {
		if name != "" {
			all = append(all, ResourceClaim(d.Spec.Group, name))
		}
	}
	for _, name := range []string{names.Kind, names.ListKind} {
		if name != "" {
			all = append(all, KindClaim(schema.GroupKind{Group: d.Spec.Group, Kind: name}))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
