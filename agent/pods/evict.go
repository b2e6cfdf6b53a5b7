package pods

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"wake/agent/pods/lifecycle"
)

// reliefTimeout is how long an evicted pod may take to give back what it held, before the next is evicted anyway.
const reliefTimeout = 30 * time.Second

// Evict ends the pod that can best be spared for memory or ephemeral storage, and waits until that is free.
// It reports false if there is none.
func (s *Supervisor) Evict(ctx context.Context, resource corev1.ResourceName) bool {
	workers := s.staff()
	var usages []lifecycle.Usage
	for _, w := range workers {
		if usage, evictable := w.usage(ctx, resource); evictable {
			usages = append(usages, usage)
		}
	}
	victim, reason, found := lifecycle.Victim(resource, usages)
	if found {
		workers[victim.UID].evict(reason)
		workers[victim.UID].awaitCleared(ctx)
	}
	return found
}

// EvictOutside ends the pods whose addresses are not in the node's new range.
func (s *Supervisor) EvictOutside(nodeCIDR netip.Prefix) {
	for _, w := range s.staff() {
		if address, _, attached := w.sandbox.Address(); attached && address != s.config.NodeIP && !nodeCIDR.Contains(address) {
			w.evict(fmt.Sprintf("The node's range of addresses is now %s, which leaves out the pod's %s.", nodeCIDR, address))
		}
	}
}

func (s *Supervisor) staff() map[types.UID]*worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.workers)
}

func (w *worker) usage(ctx context.Context, resource corev1.ResourceName) (usage lifecycle.Usage, evictable bool) {
	w.mu.Lock()
	usage.Pod, evictable = w.pod.Object, w.state != nil && w.state.Evictable()
	processes := slices.Collect(maps.Values(w.processes))
	w.mu.Unlock()
	if !evictable {
		return usage, false
	}
	if resource == corev1.ResourceMemory {
		for _, p := range processes {
			usage.Bytes += p.MemoryUsed()
		}
		return usage, true
	}
	var err error
	usage.Bytes, err = w.volumes.DiskUsed(ctx, usage.Pod)
	for _, p := range processes {
		layer, layerErr := p.DiskUsed(ctx)
		usage.Bytes, err = usage.Bytes+layer, errors.Join(err, layerErr)
	}
	if err != nil && ctx.Err() == nil {
		w.log.Warn("cannot measure all of the pod's files", "error", err)
	}
	return usage, true
}

func (w *worker) evict(reason string) {
	w.update(func(lifecycle.Input) {
		if w.state != nil && w.state.Evictable() {
			w.log.Warn("evicting the pod", "reason", reason)
			w.state.Eviction = reason
		}
	})
}

func (w *worker) awaitCleared(ctx context.Context) {
	cleared := func(context.Context) (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.state.Cleared(), nil
	}
	if wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, reliefTimeout, false, cleared) != nil && ctx.Err() == nil {
		w.log.Warn("the evicted pod is slow to stop")
	}
}
