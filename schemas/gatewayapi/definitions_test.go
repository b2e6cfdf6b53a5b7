package gatewayapi_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/gateway-api/pkg/consts"

	"wake/schemas/gatewayapi"
)

func TestTheOutlinesAgreeWithTheModulesDefinitions(t *testing.T) {
	for _, k := range gatewayapi.Kinds.All() {
		whole, err := gatewayapi.Bundled(k.Resource())
		if err != nil {
			t.Fatal(err)
		}
		if got := whole.Annotations[consts.BundleVersionAnnotation]; got != consts.BundleVersion {
			t.Errorf("%s is of %s; run go generate", whole.Name, got)
		}
		for i, v := range whole.Spec.Versions {
			whole.Spec.Versions[i] = apiextensionsv1.CustomResourceDefinitionVersion{Name: v.Name, Served: v.Served, Storage: v.Storage, Subresources: v.Subresources}
		}
		if diff := cmp.Diff(whole.Spec, gatewayapi.Outline(k.Resource()).Spec); diff != "" {
			t.Errorf("%s -bundled +outline:\n%s", whole.Name, diff)
		}
	}
}

func TestAnObjectThatDoesNotFitItsTypeStillFolds(t *testing.T) {
	obj, err := gatewayapi.Gateways.Decode([]byte(`{"metadata": {"name": "g"}, "spec": {"listeners": "all"}}`))
	if err != nil || obj.GetName() != "g" {
		t.Errorf("got %v, %v", obj, err)
	}
}
