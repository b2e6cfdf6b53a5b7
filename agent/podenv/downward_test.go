package podenv_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/podenv"
)

func TestField(t *testing.T) {
	pod := parse[corev1.Pod](t, `
metadata: {namespace: shop, name: app, uid: u1, labels: {tier: web, a.b/c: d}, annotations: {note: "two\n\"lines\""}}
spec: {nodeName: n1, serviceAccountName: runner, containers: []}
status: {hostIP: 192.0.2.1, hostIPs: [{ip: 192.0.2.1}], podIP: 10.244.0.2, podIPs: [{ip: 10.244.0.2}, {ip: "fd00::2"}]}`)
	for path, want := range map[string]string{
		"metadata.name": "app", "metadata.namespace": "shop", "metadata.uid": "u1",
		"metadata.labels['a.b/c']": "d", "metadata.labels['absent']": "", "metadata.annotations['note']": "two\n\"lines\"",
		"metadata.labels": "a.b/c=\"d\"\ntier=\"web\"", "metadata.annotations": `note="two\n\"lines\""`,
		"spec.nodeName": "n1", "spec.serviceAccountName": "runner",
		"status.hostIP": "192.0.2.1", "status.hostIPs": "192.0.2.1", "status.podIP": "10.244.0.2", "status.podIPs": "10.244.0.2,fd00::2",
	} {
		if got, err := podenv.Field(pod, path); got != want || err != nil {
			t.Errorf("%s is %q, %v; want %q", path, got, err, want)
		}
	}
	if got, err := podenv.Field(pod, "spec.priority"); err == nil {
		t.Errorf("an unsupported path gave %q", got)
	}
}

func TestResource(t *testing.T) {
	node := parse[corev1.Node](t, `status: {allocatable: {cpu: 4, memory: 8Gi, ephemeral-storage: 1G, hugepages-2Mi: 4Mi}}`)
	pod := parse[corev1.Pod](t, `
spec:
  resources: {limits: {memory: 1Gi}}
  initContainers: [{name: bare}]
  containers: [{name: app, resources: {requests: {cpu: 10m, memory: 1500Ki}, limits: {cpu: 1500m, memory: 128Mi}}}]`)
	for ref, want := range map[string]string{
		`{containerName: app, resource: limits.cpu}`:                    "2",
		`{containerName: app, resource: requests.cpu, divisor: 1m}`:     "10",
		`{containerName: app, resource: limits.memory}`:                 "134217728",
		`{containerName: app, resource: requests.memory, divisor: 1Mi}`: "2",
		`{containerName: bare, resource: requests.cpu}`:                 "0",
		`{containerName: bare, resource: limits.cpu}`:                   "4",
		`{containerName: bare, resource: limits.memory, divisor: 1Mi}`:  "1024",
		`{containerName: bare, resource: limits.ephemeral-storage}`:     "1000000000",
		`{containerName: bare, resource: limits.hugepages-2Mi}`:         "0",
		`{containerName: absent, resource: limits.cpu}`:                 "",
		`{containerName: app, resource: cpu}`:                           "",
	} {
		got, err := podenv.Resource(node, pod, parse[corev1.ResourceFieldSelector](t, ref))
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s is %q, %v; want %q", ref, got, err, want)
		}
	}
}
