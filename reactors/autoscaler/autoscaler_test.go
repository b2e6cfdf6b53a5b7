package autoscaler_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"wake/reactors/autoscaler"
	"wake/schemas/apiextensions"
	"wake/schemas/autoscaling"
	"wake/schemas/event"
)

func TestWhatReadingsCallFor(t *testing.T) {
	const (
		memory     = `{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 20Mi}}}`
		allMemory  = `{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}`
		appsMemory = `{type: ContainerResource, containerResource: {name: memory, container: app, target: {type: Utilization, averageUtilization: 25}}}`
		nobodys    = `{type: ContainerResource, containerResource: {name: cpu, container: other, target: {type: AverageValue, averageValue: 1m}}}`
	)
	for name, test := range map[string]struct {
		loads  []int64
		fields string
		want   int32
		reason string
	}{
		"up":                                 {[]int64{100, 110}, atOnce, 5, "SucceededRescale"},
		"down":                               {[]int64{20, 20, 20, 20}, atOnce, 2, "DesiredWithinRange"},
		"within the tolerance":               {[]int64{55, 55}, atOnce, 2, "ReadyForNewScale"},
		"past a tolerance of its own":        {[]int64{53, 53}, `behavior: {scaleUp: {tolerance: "0.05"}}`, 3, "ValidMetricFound"},
		"above the most":                     {[]int64{900}, atOnce + ", maxReplicas: 3", 3, "TooManyReplicas"},
		"below the fewest":                   {[]int64{0, 0, 0}, atOnce + ", minReplicas: 2", 2, "TooFewReplicas"},
		"out of bounds, with no reading":     {[]int64{missing}, "minReplicas: 3", 3, "SucceededRescale"},
		"a missing pod is idle against up":   {[]int64{100, missing}, atOnce, 2, "ValidMetricFound"},
		"a missing pod is busy against down": {[]int64{10, 10, 10, missing}, atOnce, 3, "ValidMetricFound"},
		"a starting pod's CPU is no load":    {[]int64{90, unready}, atOnce, 2, "ValidMetricFound"},
		"no reading":                         {[]int64{missing, unready}, atOnce, 2, "FailedGetResourceMetric"},
		"the highest metric":                 {[]int64{50, 50}, atOnce + ", metrics: [" + halfCPU + ", " + memory + "]", 5, "ValidMetricFound"},
		"one container":                      {[]int64{50}, "metrics: [" + appsMemory + "]", 2, "ValidMetricFound"},
		"no such container":                  {[]int64{50}, "metrics: [" + nobodys + "]", 1, "FailedGetContainerResourceMetric"},
		"a sidecar without a request":        {[]int64{500}, "metrics: [" + allMemory + "]", 1, "FailedGetResourceMetric"},
		"up beside an unknown metric":        {[]int64{100}, atOnce + ", metrics: [" + external + ", " + halfCPU + "]", 2, "ValidMetricFound"},
		"not down beside an unknown metric":  {[]int64{1, 1}, atOnce + ", metrics: [" + external + ", " + halfCPU + "]", 2, "FailedGetExternalMetric"},
		"a direction that is disabled":       {[]int64{500}, "behavior: {scaleUp: {selectPolicy: Disabled}}", 1, "ScaleUpLimit"},
		"scaled to 0":                        {nil, "", 0, "ScalingDisabled"},
		"no target":                          {[]int64{500}, "scaleTargetRef: {name: other}", 1, "FailedGetScale"},
		"a target without a scale":           {[]int64{500}, "scaleTargetRef: {kind: DaemonSet}", 1, "FailedGetScale"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, int32(len(test.loads)))
			w.load = func(n, _ int) int64 { return test.loads[min(n, len(test.loads)-1)] }
			w.autoscale("web", test.fields)
			if w.expectReason(test.reason); w.replicas() != test.want {
				t.Errorf("got %d replicas, want %d", w.replicas(), test.want)
			}
		})
	}
}

func TestByDefaultItDoublesAtOnceAndComesDownAfterFiveMinutes(t *testing.T) {
	w := newWorld(t, 1)
	w.autoscale("web", "")
	w.total(1000)
	w.expect(4, 8, 16, 20, 20)
	w.total(100)
	w.expect(append(slices.Repeat([]int32{20}, 19), 2)...)
}

func TestPoliciesCountTheStepsOfTheirPeriod(t *testing.T) {
	const policies = `policies: [{type: Pods, value: 2, periodSeconds: 30}, {type: Percent, value: 25, periodSeconds: 30}]`
	for choice, want := range map[string][]int32{"Max": {15, 15, 11, 11, 8, 8, 6}, "Min": {18, 18, 16, 16, 14, 14, 12}} {
		w := newWorld(t, 20)
		w.total(1000)
		w.autoscale("web", "behavior: {scaleDown: {stabilizationWindowSeconds: 0, selectPolicy: "+choice+", "+policies+"}}")
		w.total(0)
		w.expect(want...)
	}
}

func TestASpikeShorterThanTheWindowIsPassedOver(t *testing.T) {
	w := newWorld(t, 2)
	w.total(100)
	w.autoscale("web", "behavior: {scaleUp: {stabilizationWindowSeconds: 45}}")
	w.total(300)
	w.expect(2, 2)
	w.total(200)
	w.expect(4, 4)
}

func TestANewLeaderTakesNoStepEarly(t *testing.T) {
	w := newWorld(t, 4)
	w.autoscale("web", "behavior: {scaleDown: {stabilizationWindowSeconds: 30, policies: [{type: Pods, value: 1, periodSeconds: 90}]}}")
	w.expect(4)
	w.changeLeader()
	w.expect(4, 4, 3, 3)
	w.changeLeader()
	w.expect(3, 3, 3, 3, 2)
}

func TestOnlyALastingChangeOfLoadIsRecorded(t *testing.T) {
	w := newWorld(t, 2)
	w.total(40)
	w.autoscale("web", "minReplicas: 2")
	for range 30 { // the first look's window passes
		w.look()
	}
	settled := w.View.Seq()
	for i := range 200 {
		w.total([]int64{40, 90, 70, 2, 44, 10, 8, 60}[i%8])
		w.look()
	}
	if events := w.Since(settled); len(events) > 0 {
		t.Fatalf("jitter appended %d events, the first because %s", len(events), events[0].Data.Reason)
	}
	w.total(80)
	w.expect(2, 2, 2, 2, 2, 2, 2, 2)
	if got := *autoscaling.Current(w.status(), 0).AverageUtilization; got != 40 || len(w.Since(settled)) != 1 {
		t.Errorf("the status shows %d%%, after %d events", got, len(w.Since(settled)))
	}
}

func TestAStepRecordsItsReadingsAndCanBeMadeAgain(t *testing.T) {
	w := newWorld(t, 1)
	w.total(50)
	w.autoscale("web", "maxReplicas: 3")
	w.total(200)
	w.Advance(autoscaler.Period)
	in := w.Input(autoscaling.HorizontalPodAutoscalers.Subject("default", "web"))
	r := autoscaler.New(w.sensor.Sense).Sensed(in.Key)
	d := r.Decide(in)
	want := "from 1 to 3, since cpu is at 200% of requests against a target of 50% (" + w.Pods()[0].Name + " 200m); that calls for 4, but maxReplicas"
	if len(d.Changes) != 2 || d.Changes[1].Type != event.Autoscaled || !strings.Contains(d.Changes[0].Reason, want) || d.Changes[0].Cause != 0 {
		t.Fatalf("it decided %+v", d.Changes)
	}
	record, _ := r.Record(in, d)
	replayed, err := autoscaler.New(nil).AsOf(record)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := replayed.Record(in, replayed.Decide(in)); again.Digest != record.Digest || !strings.Contains(string(record.Observation), `"milliCores":200`) {
		t.Errorf("it decides otherwise from %s", record.Observation)
	}
	if planned := autoscaler.New(nil).Decide(in); len(planned.Changes) > 0 || !planned.WakeAt.IsZero() {
		t.Errorf("with nothing sensed it decides %+v", planned)
	}
}

func TestItStandsStillBesideARivalOrWithoutMetrics(t *testing.T) {
	w := newWorld(t, 1)
	w.autoscale("web", "")
	w.autoscale("rival", "")
	w.total(500)
	w.expect(1)
	w.expectReason("AmbiguousSelector")

	w = newWorld(t, 1)
	w.sensor.Read = nil
	w.autoscale("web", "")
	w.expectReason("FailedGetResourceMetric")
}

func TestACustomObjectIsScaledByThePathsOfItsDefinition(t *testing.T) {
	w := newWorld(t, 2)
	w.Put(parse[apiextensions.Definition](t, `{metadata: {name: farms.example.com}, spec: {group: example.com, scope: Namespaced,
		names: {kind: Farm, plural: farms}, versions: [{name: v1, served: true, storage: true,
		subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .spec.pods}}}]},
		status: {acceptedNames: {kind: Farm, plural: farms}, conditions: [{type: NamesAccepted, status: "True"}, {type: Established, status: "True"}]}}`))
	farm := &unstructured.Unstructured{}
	if err := json.Unmarshal([]byte(`{"apiVersion": "example.com/v1", "kind": "Farm", "metadata": {"namespace": "default", "name": "web"},
		"spec": {"size": 2, "pods": "app=web"}}`), farm); err != nil {
		t.Fatal(err)
	}
	w.Put(farm)
	w.total(150)
	w.autoscale("web", "scaleTargetRef: {apiVersion: example.com/v1, kind: Farm}")
	stored := slices.Collect(w.View.OfResource("farms.example.com"))[0]
	if size, _, _ := unstructured.NestedInt64(stored.Object.(*unstructured.Unstructured).Object, "spec", "size"); size != 3 {
		t.Errorf("its size is %d: %+v", size, w.status().Conditions)
	}
}
