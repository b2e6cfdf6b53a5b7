package apps_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"wake/schemas/apps"
)

func TestAnOptInThatWouldDoNothingGetsAWarning(t *testing.T) {
	d := &appsv1.Deployment{}
	d.Annotations = map[string]string{apps.RollbackOnFailure: "yes", apps.RestartOnConfigChange: "false"}
	d.Spec.Template.Annotations = map[string]string{apps.RestartOnConfigChange: "true"}
	want := []string{
		`metadata.annotations[wake/rollback-on-failure]: is off, since only "true" turns it on`,
		"spec.template.metadata.annotations[wake/restart-on-config-change]: has no effect here; put it on the Deployment itself",
	}
	if got := apps.Deployments.Warn(d); !slices.Equal(got, want) {
		t.Errorf("the warnings are %q", got)
	}
}
