package custom_test

import (
	"strings"
	"testing"
)

func TestAPolicyOnOneVersionHoldsForAllAndForReactors(t *testing.T) {
	c := up(t)
	c.convertBy(rename)
	const admission = "/apis/admissionregistration.k8s.io/v1/"
	c.create(admission+"validatingadmissionpolicies", `
metadata: {name: few}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v2beta1], resources: [backups], operations: [CREATE, DELETE]}]}
  validations:
    - {expression: "object == null || object.spec.copies < 10", message: too many copies}
    - {expression: "oldObject == null || oldObject.spec.copies > 1", message: the only copy}`).ok()
	c.create(admission+"validatingadmissionpolicybindings", "{metadata: {name: few}, spec: {policyName: few, validationActions: [Deny]}}").ok()
	c.create(backups, backup("name: nightly", "source: db, keep: 10")).refused("too many copies")
	c.create(backups, backup("name: nightly", "source: db, keep: 1")).ok()

	c.delete(definition).ok()
	c.Until("the refusal of the clean-up", func() bool { return strings.Contains(c.log("crd/backups.example.com"), "the only copy") })
	c.merge(nightly, "spec: {keep: 2}").ok()
	c.awaitGone(definition)
}
