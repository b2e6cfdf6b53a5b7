package lifecycle_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"wake/agent/pods/lifecycle"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return &value
}

func TestAdmit(t *testing.T) {
	const plain = `metadata: {labels: {disk: ssd}}
status: {allocatable: {cpu: 2, memory: 1Gi, pods: 2}}
`
	neighbour := parse[corev1.Pod](t, `spec: {containers: [{resources: {requests: {cpu: 1500m}}, ports: [{hostPort: 80, hostIP: 192.0.2.1, protocol: TCP}]}]}`)
	for name, c := range map[string]struct {
		pod, node  string
		neighbours int
		want       string
	}{
		"what is left fits":       {pod: `containers: [{resources: {requests: {cpu: 500m}}}]`, neighbours: 1},
		"more than is left":       {pod: `containers: [{resources: {requests: {cpu: 501m}}}]`, neighbours: 1, want: "OutOfcpu"},
		"an init container's":     {pod: `initContainers: [{resources: {requests: {memory: 2Gi}}}]`, want: "OutOfmemory"},
		"a resource it lacks":     {pod: `containers: [{resources: {requests: {example.com/gpu: 1}}}]`, want: "OutOfexample.com/gpu"},
		"one pod too many":        {pod: `containers: [{}]`, neighbours: 2, want: "OutOfpods"},
		"a port that is taken":    {pod: `containers: [{ports: [{hostPort: 80, protocol: TCP}]}]`, neighbours: 1, want: "NodePorts"},
		"that port over UDP":      {pod: `containers: [{ports: [{hostPort: 80, protocol: UDP}]}]`, neighbours: 1},
		"on another address":      {pod: `containers: [{ports: [{hostPort: 80, hostIP: 192.0.2.2, protocol: TCP}]}]`, neighbours: 1},
		"a selector that matches": {pod: `nodeSelector: {disk: ssd}`},
		"one that does not":       {pod: `nodeSelector: {disk: tape}`, want: "NodeAffinity"},
		"another system":          {pod: `os: {name: windows}`, want: "PodOSNotSupported"},
		"NoSchedule is advice":    {pod: `containers: []`, node: `spec: {taints: [{key: a, effect: NoSchedule}]}`},
		"NoExecute is not":        {pod: `containers: []`, node: `spec: {taints: [{key: a, effect: NoExecute}]}`, want: "TaintToleration"},
		"unless tolerated":        {pod: `tolerations: [{operator: Exists}]`, node: `spec: {taints: [{key: a, effect: NoExecute}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{Spec: *parse[corev1.PodSpec](t, c.pod)}
			var got string
			if rejection := lifecycle.Admit(pod, parse[corev1.Node](t, plain+c.node), []*corev1.Pod{neighbour, neighbour}[:c.neighbours]); rejection != nil {
				got = rejection.Reason
			}
			if got != c.want {
				t.Errorf("rejected as %q, want %q", got, c.want)
			}
		})
	}
}
