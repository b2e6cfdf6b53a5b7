package typecheck_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/apiserver/openapi"
	"wake/reactors/loop/looptest"
	"wake/reactors/typecheck"
	"wake/schemas/admissionregistration"
)

func TestAPolicyIsToldWhichExpressionsDoNotFitItsKinds(t *testing.T) {
	var policy v1.ValidatingAdmissionPolicy
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {name: few}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments, unknowns]}]}
  validations:
    - expression: object.spec.replicas <= int(params.data.most)
    - expression: object.replicas < 3
    - expression: object.spec < params
`), &policy); err != nil {
		t.Fatal(err)
	}
	w := looptest.New(t, typecheck.New(openapi.Schema))
	made := w.Put(&policy)
	w.Settle()

	stored, _ := view.Get(w.View, admissionregistration.ValidatingAdmissionPolicies, "", "few")
	warnings := stored.Object.Status.TypeChecking.ExpressionWarnings
	if len(warnings) != 2 || warnings[0].FieldRef != "spec.validations[1].expression" || !strings.Contains(warnings[0].Warning, "undefined field 'replicas'") {
		t.Fatalf("got %+v, want warnings of the second and the third", warnings)
	}
	if !strings.Contains(warnings[1].Warning, "'(Deployment.spec, ConfigMap)'") {
		t.Errorf("the types in %q are not named the same at every check", warnings[1].Warning)
	}
	if events := w.Since(made); len(events) != 1 || events[0].Cause != made {
		t.Errorf("got %d events, want one that the policy's creation caused", len(events))
	}
}
