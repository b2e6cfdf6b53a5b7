// Package typecheck tells, in a ValidatingAdmissionPolicy's status, which of its expressions do not fit the kinds that
// it matches, as when a field's name is misspelt. Such a policy is in force all the same, and fails when it runs.
package typecheck

import (
	"regexp"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas"
	"wake/schemas/admissionregistration"
	"wake/schemas/event"
)

var policies = admissionregistration.ValidatingAdmissionPolicies

// Schemas gives the schema of a built-in kind.
type Schemas func(schema.GroupVersionKind) (*spec.Schema, error)

// New makes the reactor. Its keys are policies.
func New(builtin Schemas) loop.Reactor {
	return loop.Reactor{
		Name: "typecheck", Version: 1, Keys: keys,
		Decide: func(in loop.Input) loop.Decision { return decide(in, builtin) },
	}
}

func keys(_ *view.View, c view.Change) []loop.Key {
	if c.Kind != policies.Kind {
		return nil
	}
	return []loop.Key{c.Subject}
}

// serial is the clock's reading that the checker puts after a kind's name. A decision may not depend on it.
var serial = regexp.MustCompile(`\b([A-Z][A-Za-z0-9]*[A-Za-z]|[A-Z])\d+([.,)'])`)

func decide(in loop.Input, builtin Schemas) (d loop.Decision) {
	have, ok := view.Get(in.View, policies, "", in.Key.Name)
	if !ok || have.Object.Status.ObservedGeneration == have.Object.Generation {
		return d
	}
	known := kinds{builtin: builtin}
	warnings := (&validating.TypeChecker{SchemaResolver: known, RestMapper: known}).Check(have.Object)
	for i := range warnings {
		warnings[i].Warning = serial.ReplaceAllString(warnings[i].Warning, "$1$2")
	}
	policy := have.Object.DeepCopy()
	policy.Status.ObservedGeneration, policy.Status.TypeChecking = policy.Generation, &v1.TypeChecking{ExpressionWarnings: warnings}
	checked := loop.UpdateStatus(policies, policy).As(event.PolicyTypeChecked).CausedBy(have.Marks.Spec)
	if len(warnings) == 0 {
		d.Add(checked.Because("no expression has a type error"))
	} else {
		d.Add(checked.Because("%s has a type error; status.typeChecking lists all %d", warnings[0].FieldRef, len(warnings)))
	}
	return d
}

// kinds is what the checker asks about the API. Of a RESTMapper it uses only KindsFor.
// Custom kinds are left out, since a view lacks their schemas.
type kinds struct {
	meta.RESTMapper
	builtin Schemas
}

func (k kinds) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	if found := schemas.Builtin.ByResource(resource.GroupResource().String()); found != nil && found.GVR() == resource {
		return []schema.GroupVersionKind{found.GVK}, nil
	}
	return nil, &meta.NoResourceMatchError{PartialResource: resource}
}

func (k kinds) ResolveSchema(gvk schema.GroupVersionKind) (*spec.Schema, error) {
	return k.builtin(gvk)
}
