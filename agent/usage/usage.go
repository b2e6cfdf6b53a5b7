// Package usage measures the CPU and memory that the node and its containers use. It does so only when it is asked.
//
// The kernel counts CPU time, so a rate takes two samples. The first is that of the previous request, if there was one
// lately. Otherwise the request takes both, and waits in between.
package usage

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"wake/agent/cgroup"
	"wake/schemas/nodelink"
)

// The bounds of the time between two samples. The shortest is ten of the periods in which a CPU limit is enforced.
const (
	shortestSpan = time.Second
	longestSpan  = time.Minute
)

const wholeNode = "."

// Container is one that runs.
type Container struct {
	Pod    types.UID
	Name   string
	Cgroup string
}

// Meter measures one node.
type Meter struct {
	running func() []Container
	cpu     func(group string) (time.Duration, bool)
	memory  func(group string) cgroup.Memory

	mu   sync.Mutex
	last sample
}

// sample has the CPU time of each cgroup that existed at a moment.
type sample struct {
	at  time.Time
	cpu map[string]time.Duration
}

// NewMeter measures the containers that a function lists.
func NewMeter(running func() []Container) *Meter {
	return &Meter{running: running, cpu: cgroup.CPUOf, memory: cgroup.MemoryOf}
}

// Read takes a second, unless the previous call was lately and found the same containers.
func (m *Meter) Read(ctx context.Context) (nodelink.Usage, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	containers := m.running()
	previous, first := m.last, m.sample(containers)
	if age := first.at.Sub(previous.at); age < shortestSpan || age > longestSpan {
		previous = sample{}
	}
	m.last = first
	if !previous.covers(first) {
		select {
		case <-time.After(shortestSpan):
			m.last = m.sample(containers)
		case <-ctx.Done():
			return nodelink.Usage{}, ctx.Err()
		}
	}

	usage := nodelink.Usage{Pods: map[types.UID]nodelink.PodUsage{}}
	usage.Node, usage.Span, _ = m.load(wholeNode, previous, first)
	for _, c := range containers {
		load, span, ok := m.load(c.Cgroup, previous, first)
		if !ok {
			continue // it has ended meanwhile
		}
		pod, known := usage.Pods[c.Pod]
		if !known {
			pod.Containers = map[string]nodelink.Load{}
		}
		if !known || span.From.Before(pod.From) {
			pod.Span = span
		}
		pod.Containers[c.Name], usage.Pods[c.Pod] = load, pod
	}
	return usage, nil
}

func (m *Meter) sample(containers []Container) sample {
	s := sample{time.Now(), map[string]time.Duration{}}
	for _, c := range append([]Container{{Cgroup: wholeNode}}, containers...) {
		if used, ok := m.cpu(c.Cgroup); ok {
			s.cpu[c.Cgroup] = used
		}
	}
	return s
}

func (s sample) covers(later sample) bool {
	for group := range later.cpu {
		if _, ok := s.cpu[group]; !ok {
			return false
		}
	}
	return true
}

// load compares the last sample of a group with the first of the earlier ones that has it.
func (m *Meter) load(group string, earlier ...sample) (nodelink.Load, nodelink.Span, bool) {
	used, exists := m.last.cpu[group]
	for _, s := range earlier {
		if before, existed := s.cpu[group]; exists && existed {
			rate := float64(max(used-before, 0)) / m.last.at.Sub(s.at).Seconds()
			return nodelink.Load{NanoCores: int64(rate), Bytes: m.memory(group).Used}, nodelink.Span{From: s.at, To: m.last.at}, true
		}
	}
	return nodelink.Load{}, nodelink.Span{}, false
}
