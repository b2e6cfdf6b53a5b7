// Package pods runs the pods that are bound to a node.
//
// Package lifecycle decides; this one does the I/O. Each pod has a worker, which sleeps until something happens, and
// gives every slow action a goroutine of its own, so that no pod waits for another and no deletion for a pull.
package pods

import (
	"cmp"
	"context"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/containers"
	"wake/agent/images"
	"wake/agent/logs"
	"wake/agent/pods/lifecycle"
	"wake/agent/sandbox"
	"wake/agent/volumes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
)

// Cluster is the part of the agent's link that pods need.
type Cluster interface {
	volumes.Tokens
	Node() string
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
	Commit(ctx context.Context, changes ...loop.Change) (event.Seq, error)
	AwaitRouted(ctx context.Context, seq event.Seq) error
}

// Network connects pods.
type Network interface {
	Attach(ctx context.Context, pod *corev1.Pod, netnsPath string) (netip.Addr, error)
	Detach(ctx context.Context, uid types.UID, netnsPath string) error
}

// Config is what a node runs its pods with.
type Config struct {
	Folders
	NodeIP, ClusterDNS netip.Addr
	// HostResolvConf gives the resolver configuration that pods may inherit.
	HostResolvConf func() []byte

	Cluster Cluster
	Network Network
	Runtime *containers.Runtime
	Images  *images.Store
	Logs    *logs.Store
	Storage volumes.Storage
}

// Supervisor gives each of a node's pods a worker.
type Supervisor struct {
	config Config
	// attaching bounds the calls to CNI, as the runtime bounds creations.
	attaching *semaphore.Weighted
	imports   atomic.Int64
	node      atomic.Pointer[corev1.Node] // as last seen

	mu      sync.Mutex
	workers map[types.UID]*worker
	stopped bool
	running sync.WaitGroup
}

// New makes a supervisor for a node that is registered.
func New(config Config, node *corev1.Node) *Supervisor {
	s := &Supervisor{config: config, attaching: semaphore.NewWeighted(int64(2 * runtime.NumCPU())), workers: map[types.UID]*worker{}}
	s.node.Store(node)
	return s
}

// Run adopts what an earlier agent left, and follows the cluster until ctx ends. The containers stay.
func (s *Supervisor) Run(ctx context.Context) error {
	left, err := s.survey(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	s.config.Cluster.Observe(func(v *view.View, changes []view.Change) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.stopped {
			return
		}
		s.hire(ctx, v, s.notify(v, changes), left)
		for _, orphan := range left {
			s.employ(ctx, orphan.entry(), orphan, nil)
		}
		left = nil
	})
	<-ctx.Done()
	s.mu.Lock()
	s.stopped = true
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

// ImagesImported lets the pods that lack an image try again at once.
func (s *Supervisor) ImagesImported() {
	s.imports.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.workers {
		w.poke()
	}
}

// notify wakes the workers that changes concern, and gives the pods that have none.
func (s *Supervisor) notify(v *view.View, changes []view.Change) (arrivals []view.Entry[*corev1.Pod]) {
	poke := func(uid types.UID) {
		if w := s.workers[uid]; w != nil {
			w.poke()
		}
	}
	for _, change := range changes {
		switch change.Kind {
		case core.Pods.Kind:
			if change.Old != nil {
				poke(change.Old.Object.GetUID())
			}
			if pod, ok := view.Get(v, core.Pods, change.Subject.Namespace, change.Subject.Name); ok && s.workers[pod.Object.UID] == nil {
				arrivals = append(arrivals, pod)
			}
		case core.ConfigMaps.Kind, core.Secrets.Kind:
			for pod := range view.Indexed(v, core.Pods, core.Uses(change.Subject)) {
				poke(pod.Object.UID)
			}
		case discovery.EndpointSlices.Kind:
			for _, w := range s.workers {
				if w.name.Namespace == change.Subject.Namespace && w.ending.Load() {
					w.poke()
				}
			}
		case core.Nodes.Kind:
			if node, ok := view.Get(v, core.Nodes, "", s.config.Cluster.Node()); ok {
				s.node.Store(node.Object)
			}
		}
	}
	return arrivals
}

// hire admits pods in the order in which they were bound, after those that the node had accepted before.
// It takes their remains out of left.
func (s *Supervisor) hire(ctx context.Context, v *view.View, arrivals []view.Entry[*corev1.Pod], left map[types.UID]*remains) {
	rank := func(pod view.Entry[*corev1.Pod]) event.Seq {
		if pod.Object.Status.StartTime != nil || left[pod.Object.UID] != nil || core.PodFinished(pod.Object) {
			return 0
		}
		return pod.Marks.Spec
	}
	slices.SortStableFunc(arrivals, func(a, b view.Entry[*corev1.Pod]) int { return cmp.Compare(rank(a), rank(b)) })
	for _, pod := range arrivals {
		uid := pod.Object.UID
		if pod.Object.Spec.NodeName != s.config.Cluster.Node() || s.workers[uid] != nil {
			continue
		}
		var rejection *lifecycle.Rejection
		if rank(pod) != 0 {
			rejection = s.admit(v, pod.Object)
		}
		s.employ(ctx, pod, cmp.Or(left[uid], &remains{}), rejection)
		delete(left, uid)
	}
}

func (s *Supervisor) admit(v *view.View, pod *corev1.Pod) *lifecycle.Rejection {
	if err := sandbox.CheckSysctls(pod); err != nil {
		return &lifecycle.Rejection{Reason: "SysctlForbidden", Message: err.Error()}
	}
	var accepted []*corev1.Pod
	for other := range view.OnNode(v, core.Pods, s.config.Cluster.Node()) {
		if w := s.workers[other.Object.UID]; w != nil && w.rejection == nil && !core.PodFinished(other.Object) {
			accepted = append(accepted, other.Object)
		}
	}
	return lifecycle.Admit(pod, s.node.Load(), accepted)
}

func (s *Supervisor) employ(ctx context.Context, pod view.Entry[*corev1.Pod], left *remains, rejection *lifecycle.Rejection) {
	w := newWorker(s, pod, rejection)
	s.workers[w.uid] = w
	s.running.Go(func() {
		w.run(ctx, left)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.workers, w.uid)
	})
}
