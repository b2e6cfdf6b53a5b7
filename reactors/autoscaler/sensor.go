package autoscaler

import (
	"slices"
	"sync"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/autoscaling"
	"wake/schemas/nodelink"
)

// Sensor gathers the reactor's observations, and remembers of each what later decisions need. It lasts one leader's term.
//
// What it has not seen, it assumes to speak against a change: the load called for the present replicas until its first
// look, so every stabilization window starts anew, and an earlier step used up the policies of its period.
type Sensor struct {
	View func() *view.View
	Now  func() time.Time
	// Read gives the usage of those pods that have one. It is nil if the cluster takes no readings.
	Read func([]*corev1.Pod) map[types.UID]nodelink.PodUsage

	memories sync.Map // of *memory by loop.Key, each used by one decision at a time
}

type memory struct {
	uid types.UID
	// Observation has no Pods.
	Observation
}

// Sense takes the readings of an autoscaler's pods.
func (s *Sensor) Sense(key loop.Key) Observation {
	in := loop.Input{View: s.View(), Key: key, Now: s.Now().UTC()}
	a, ok := view.Get(in.View, autoscaling.HorizontalPodAutoscalers, key.Namespace, key.Name)
	if !ok {
		s.memories.Delete(key)
		return Observation{Sensed: true}
	}
	m := s.recall(a)
	m.noteStep(&a.Object.Status, in.Now)
	target, err := targetOf(in.View, a.Object)
	if err != nil {
		m.Advice = nil
		return m.Observation
	}
	if len(m.Advice) == 0 {
		m.advise(target.replicas, in.Now)
	}
	o := m.Observation
	if o.Unmetered = s.Read == nil; !o.Unmetered && a.Marks.Deleting == 0 {
		o.Pods = s.readings(target.pods(in.View))
	}
	if r := assess(in, a, o); !r.resting {
		m.advise(r.wanted, in.Now)
		if way := r.drift(); way != m.Drift.Way {
			m.Drift = Drift{way, in.Now}
		}
	}
	return o
}

func (s *Sensor) recall(a autoscaler) *memory {
	if known, ok := s.memories.Load(a.Subject); ok && known.(*memory).uid == a.Object.UID {
		return known.(*memory)
	}
	m := &memory{a.Object.UID, Observation{Sensed: true}}
	if last := a.Object.Status.LastScaleTime; last != nil {
		m.Forgotten = last.UTC()
	}
	s.memories.Store(a.Subject, m)
	return m
}

func (s *Sensor) readings(pods []*corev1.Pod) map[string]Reading {
	const nanoPerMilli = 1_000_000
	usages, byName := s.Read(pods), map[string]Reading{}
	for _, pod := range pods {
		if usage, ok := usages[pod.UID]; ok {
			reading := Reading{usage.From.UTC().Truncate(time.Millisecond), map[string]Use{}}
			for name, load := range usage.Containers {
				reading.Containers[name] = Use{(load.NanoCores + nanoPerMilli - 1) / nanoPerMilli, load.Bytes}
			}
			byName[pod.Name] = reading
		}
	}
	return byName
}

// noteStep finds a step in the status that was written with it. The loop runs a key again after each of its decisions,
// so none is missed. Like advise, it leaves alone the slices that earlier observations hold.
func (m *memory) noteStep(status *autoscalingv2.HorizontalPodAutoscalerStatus, now time.Time) {
	m.Steps = slices.DeleteFunc(slices.Clone(m.Steps), func(s Step) bool { return now.Sub(s.Time) > autoscaling.MaxPeriodSeconds*time.Second })
	if able := autoscaling.Condition(status, autoscalingv2.AbleToScale); able == nil || able.Reason != rescaled || status.LastScaleTime == nil {
		return
	}
	step := Step{status.LastScaleTime.UTC(), status.CurrentReplicas, status.DesiredReplicas}
	if step.Time.After(m.Forgotten) && !slices.Contains(m.Steps, step) {
		m.Steps = append(m.Steps, step)
	}
}

func (m *memory) advise(replicas int32, now time.Time) {
	m.Advice = append(slices.DeleteFunc(slices.Clone(m.Advice), func(a Advice) bool {
		return a.Replicas == replicas || now.Sub(a.Time) > autoscaling.MaxWindowSeconds*time.Second
	}), Advice{now, replicas})
}
