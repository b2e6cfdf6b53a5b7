package apiserver_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

func TestExtremeQuantitiesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	const (
		pods       = "/api/v1/namespaces/shop/pods"
		deployment = "/apis/apps/v1/namespaces/shop/deployments/web"
		limits     = `{"containers":[{"name":"a","image":"a","resources":{"limits":{"cpu":"Q"}}}]}`
	)
	c := start(t)
	must(c.AppsV1().Deployments(ns).Create(t.Context(), newDeployment(), create))(t)
	before := c.seq()
	for _, quantity := range []string{"1e-999999999", "1E+999999999", strings.Repeat("9", 1<<20)} {
		for _, bad := range []struct{ line, contentType, body, field string }{
			{"POST " + pods, runtime.ContentTypeJSON, `{"spec":` + limits + `}`, "spec.containers[0].resources.limits[cpu]"},
			{"POST " + pods, runtime.ContentTypeJSON, `{"spec":{"overhead":{"cpu":Q,"cpu":1}}}`, "spec.overhead[cpu]"},
			{"POST " + pods, runtime.ContentTypeYAML, `spec: {volumes: [{emptyDir: {sizeLimit: "Q"}}]}`, "spec.volumes[0].emptyDir.sizeLimit"},
			{"POST " + configMaps, runtime.ContentTypeJSON, `{"kind":"Pod","spec":` + limits + `}`, "limits[cpu]"},
			{"PUT /api/v1/nodes/n1/status", runtime.ContentTypeJSON, `{"status":{"capacity":{"pods":"Q"}}}`, "status.capacity[pods]"},
			{"PATCH " + deployment, string(types.MergePatchType), `{"spec":{"template":{"spec":` + limits + `}}}`, "limits[cpu]"},
			{"PATCH " + deployment, string(types.StrategicMergePatchType), `{"spec":{"template":{"spec":` + limits + `}}}`, "limits[cpu]"},
			{"PATCH " + deployment + "?fieldManager=a", string(types.ApplyYAMLPatchType), `spec: {template: {spec: ` + limits + `}}`, "limits[cpu]"},
			{"PATCH " + deployment, string(types.JSONPatchType),
				`[{"op":"add","path":"/spec/template/spec/containers/0/env","value":[{"valueFrom":{"resourceFieldRef":{"divisor":"Q"}}}]}]`,
				"containers[0].env[0].valueFrom.resourceFieldRef.divisor"},
			{"PATCH " + deployment, string(types.JSONPatchType),
				`[{"op":"add","path":"/x","value":{"cpu":"Q"}},{"op":"move","from":"/x","path":"/spec/template/spec/overhead"}]`,
				"spec.template.spec.overhead"},
		} {
			c.send(c.admin, bad.line, strings.Replace(bad.body, "Q", quantity, 1), "Content-Type", bad.contentType).is(t, 422, bad.field)
		}
	}

	pod := newPod("web", "")
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1e999999999")}
	envelope := must((&runtime.Unknown{Raw: must(pod.Marshal())(t)}).Marshal())(t)
	c.send(c.admin, "POST "+pods, "k8s\x00"+string(envelope), "Content-Type", runtime.ContentTypeProtobuf).is(t, 422, "resources.limits[cpu]")
	equal(t, "the last event", c.seq(), before)

	// The same text is welcome where it is only text, and so is a quantity that is merely large.
	c.send(c.admin, "PATCH "+deployment,
		`{"metadata":{"annotations":{"commit":"1e999999999"}},"spec":{"template":{"spec":`+strings.Replace(limits, "Q", "1e18", 1)+`}}}`,
		"Content-Type", string(types.MergePatchType)).is(t, 200)
}
