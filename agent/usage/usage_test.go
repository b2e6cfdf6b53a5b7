package usage

import (
	"testing"
	"testing/synctest"
	"time"

	"wake/agent/cgroup"
	"wake/schemas/nodelink"
)

func TestARateReachesBackToThePreviousReadingIfThereWasOneLately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, cores := time.Now(), map[string]float64{wholeNode: 2, "a": 0.25, "b": 0.5}
		running := []Container{{"pod", "app", "a"}, {"pod", "ended", "gone"}}
		m := &Meter{
			running: func() []Container { return running },
			memory:  func(string) cgroup.Memory { return cgroup.Memory{Used: 7} },
			cpu: func(group string) (time.Duration, bool) {
				return time.Duration(float64(time.Since(start)) * cores[group]), cores[group] > 0
			},
		}
		expect := func(after, wait, podSpan time.Duration, containers int) {
			t.Helper()
			<-time.After(after)
			asked := time.Now()
			usage, err := m.Read(t.Context())
			pod := usage.Pods["pod"]
			if err != nil || time.Since(asked) != wait || pod.To.Sub(pod.From) != podSpan || len(pod.Containers) != containers ||
				pod.Containers["app"] != (nodelink.Load{NanoCores: 250e6, Bytes: 7}) || usage.Node.NanoCores != 2e9 {
				t.Errorf("after %s it took %s to read %+v, %v", after, time.Since(asked), usage, err)
			}
		}
		expect(0, time.Second, time.Second, 1)
		expect(15*time.Second, 0, 15*time.Second, 1)
		running = append(running, Container{"pod", "new", "b"})
		expect(15*time.Second, time.Second, 16*time.Second, 2)
		expect(time.Millisecond, time.Second, time.Second, 2)
		expect(time.Hour, time.Second, time.Second, 2)
	})
}
