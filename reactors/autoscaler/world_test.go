package autoscaler_test

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/autoscaler"
	"wake/reactors/deployment"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/replicaset"
	"wake/schemas/apps"
	"wake/schemas/autoscaling"
	"wake/schemas/nodelink"
)

const (
	halfCPU  = `{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}`
	external = `{type: External, external: {metric: {name: queue}, target: {type: Value, value: "1"}}}`
	atOnce   = `behavior: {scaleDown: {stabilizationWindowSeconds: 0}, scaleUp: {policies: [{type: Pods, value: 100, periodSeconds: 1}]}}`

	// In place of a load, these make a pod one without a reading, or one that has never been ready.
	missing, unready = -1, -2
)

// world has a Deployment whose pods request 100m of CPU, beside a sidecar that requests none of memory and uses nothing.
type world struct {
	*looptest.World
	t      *testing.T
	sensor *autoscaler.Sensor
	// load gives the nth of some pods its millicores, and as many MiB.
	load func(n, pods int) int64
}

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var obj T
	if err := yaml.UnmarshalStrict([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return &obj
}

func newWorld(t *testing.T, replicas int32) *world {
	w := &world{t: t}
	w.World = looptest.New(t, deployment.New(), replicaset.New(), autoscaler.New(func(key loop.Key) autoscaler.Observation { return w.sensor.Sense(key) }))
	w.changeLeader()
	w.total(0)
	d := parse[appsv1.Deployment](t, `{metadata: {namespace: default, name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
		metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: a, resources: {requests: {cpu: 100m, memory: 100Mi}}}],
		initContainers: [{name: setup, image: a}, {name: sidecar, image: a, restartPolicy: Always, resources: {requests: {cpu: "0"}}}]}}}}`)
	d.Spec.Replicas = &replicas
	w.Put(d)
	w.runPods()
	w.Advance(time.Minute)
	return w
}

func (w *world) changeLeader() {
	w.sensor = &autoscaler.Sensor{View: func() *view.View { return w.View }, Now: func() time.Time { return w.Now }, Read: w.read}
}

func (w *world) read(pods []*corev1.Pod) map[types.UID]nodelink.PodUsage {
	usages := map[types.UID]nodelink.PodUsage{}
	for n, pod := range pods {
		load, span := w.load(n, len(pods)), nodelink.Span{From: w.Now.Add(-time.Second), To: w.Now}
		if load == unready {
			load, span.From = 1000, time.Time{}
		}
		if load != missing {
			usages[pod.UID] = nodelink.PodUsage{Span: span, Containers: map[string]nodelink.Load{"app": {NanoCores: load * 1e6, Bytes: load << 20}, "sidecar": {}}}
		}
	}
	return usages
}

// total spreads a load over however many pods there are.
func (w *world) total(milliCores int64) {
	w.load = func(_, pods int) int64 { return milliCores / int64(pods) }
}

func (w *world) runPods() {
	w.RunPods(nil)
	for _, pod := range w.Pods() {
		if pod.Status.StartTime == nil {
			pod.Status.StartTime = &pod.CreationTimestamp
			w.Put(pod)
		}
	}
	w.Settle()
}

// autoscale takes the fields of a spec that differ from 1 to 20 replicas of web, at half of their requests for CPU.
func (w *world) autoscale(name, fields string) {
	a := parse[autoscaling.Autoscaler](w.t, `{metadata: {namespace: default, name: `+name+`},
		spec: {maxReplicas: 20, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	if err := yaml.Unmarshal([]byte("{"+fields+"}"), &a.Spec); err != nil {
		w.t.Fatal(err)
	}
	if a.Spec.Metrics == nil {
		a.Spec.Metrics = *parse[[]autoscalingv2.MetricSpec](w.t, "["+halfCPU+"]")
	}
	w.Put(a)
	w.Settle()
}

func (w *world) replicas() int32 {
	d, _ := view.Get(w.View, apps.Deployments, "default", "web")
	return *d.Object.Spec.Replicas
}

func (w *world) status() *autoscalingv2.HorizontalPodAutoscalerStatus {
	a, _ := view.Get(w.View, autoscaling.HorizontalPodAutoscalers, "default", "web")
	return &a.Object.Status
}

func (w *world) look() {
	w.runPods()
	w.Advance(autoscaler.Period)
	w.Settle()
}

// expect takes one look for each number of replicas.
func (w *world) expect(want ...int32) {
	w.t.Helper()
	var got []int32
	for range want {
		w.look()
		got = append(got, w.replicas())
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the replicas went %v, want %v; the conditions are %+v", got, want, w.status().Conditions)
	}
}

func (w *world) expectReason(reason string) {
	w.t.Helper()
	if !slices.ContainsFunc(w.status().Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool { return c.Reason == reason }) {
		w.t.Errorf("no condition says %s: %+v", reason, w.status().Conditions)
	}
}
