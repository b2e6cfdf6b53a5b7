package pods

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/containers"
	"wake/agent/logs"
	"wake/agent/pods/lifecycle"
	"wake/agent/sandbox"
	"wake/agent/volumes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/podspec"
)

// worker looks after one pod, from its arrival until nothing of it is left on the node.
type worker struct {
	*Supervisor
	uid       types.UID
	name      types.NamespacedName
	rejection *lifecycle.Rejection // nil if the node has accepted the pod
	log       *slog.Logger
	sandbox   *sandbox.Sandbox

	pokes   chan struct{}
	ending  atomic.Bool
	actions sync.WaitGroup

	volumesMu sync.Mutex
	volumes   *volumes.Set
	pause     pause

	// mu guards what follows. Nothing that can block is done while it is held.
	mu        sync.Mutex
	pod       view.Entry[*corev1.Pod] // as last seen
	state     *lifecycle.State        // nil until run has adopted the pod
	attached  *attachment
	aborts    map[string]context.CancelFunc // of starts, by container name
	processes map[string]*process           // by container id
	reporting reporting
}

func newWorker(s *Supervisor, pod view.Entry[*corev1.Pod], rejection *lifecycle.Rejection) *worker {
	uid, name := pod.Object.UID, types.NamespacedName{Namespace: pod.Object.Namespace, Name: pod.Object.Name}
	return &worker{
		Supervisor: s, uid: uid, name: name, rejection: rejection, log: slog.With("pod", name.String()),
		sandbox: s.config.sandbox(uid), volumes: s.config.volumes(uid, s.config.Cluster, s.config.Storage), pokes: make(chan struct{}, 1),
		pod: pod, aborts: map[string]context.CancelFunc{}, processes: map[string]*process{},
	}
}

func (w *worker) poke() {
	select {
	case w.pokes <- struct{}{}:
	default:
	}
}

func (w *worker) run(ctx context.Context, left *remains) {
	ctx, cancel := context.WithCancel(ctx)
	defer w.actions.Wait()
	defer cancel()
	w.adopt(ctx, left)
	for ctx.Err() == nil {
		wake, finished := w.step(ctx)
		if finished {
			if err := w.config.Logs.Retire(w.logName()); err != nil {
				w.log.Warn("the pod's logs stay until the next start", "error", err)
			}
			return
		}
		var alarm <-chan time.Time
		if !wake.IsZero() {
			alarm = time.After(time.Until(wake))
		}
		select {
		case <-w.pokes:
		case <-alarm:
		case <-ctx.Done():
		}
	}
}

// step begins all that is due.
func (w *worker) step(ctx context.Context) (wake time.Time, finished bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	in := w.input()
	// From here on, a change of EndpointSlices wakes the worker. One that came since input is caught by going round again.
	if (in.Gone || in.Pod.Object.DeletionTimestamp != nil) && !w.ending.Swap(true) {
		w.poke()
	}
	if !w.reporting.Busy && !in.Gone {
		w.state.Recorded(&in.Pod.Object.Status, in.Pod.Version)
	}
	for {
		var actions []lifecycle.Action
		if actions, wake = lifecycle.Plan(in, w.state); len(actions) == 0 {
			break
		}
		for _, action := range actions {
			w.state.Begin(in, action)
			w.perform(ctx, in, action)
		}
	}
	if next := w.report(ctx, in); wake.IsZero() || !next.IsZero() && next.Before(wake) {
		wake = next
	}
	return wake, w.state.Forgettable(in)
}

// input needs mu held.
func (w *worker) input() lifecycle.Input {
	v := w.config.Cluster.View()
	pod, present := view.Get(v, core.Pods, w.name.Namespace, w.name.Name)
	if present = present && pod.Object.UID == w.uid; present {
		w.pod = pod
	}
	return lifecycle.Input{
		View: v, Pod: w.pod, Gone: !present, HostIP: w.config.NodeIP.String(), Imports: int(w.imports.Load()),
		Mounted: w.config.Storage.Drivers.Holds(w.uid), Now: time.Now(),
	}
}

// update is how an action's goroutine changes the state.
func (w *worker) update(change func(in lifecycle.Input)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(w.input())
	w.poke()
}

// perform needs mu held, and so leaves all waiting to other goroutines.
func (w *worker) perform(ctx context.Context, in lifecycle.Input, action lifecycle.Action) {
	switch action.Verb {
	case lifecycle.SyncVolumes:
		w.actions.Go(func() { w.syncVolumes(ctx, in) })
	case lifecycle.BuildSandbox:
		attached := &attachment{done: make(chan struct{})}
		w.attached = attached
		w.actions.Go(func() { w.buildSandbox(ctx, in.Pod.Object, attached) })
	case lifecycle.Start:
		w.beginStart(ctx, in, action.Container)
	case lifecycle.AbortStart:
		w.aborts[action.Container]()
	case lifecycle.Drain:
		w.actions.Go(func() { w.drain(ctx, action.Routed) })
	case lifecycle.Discard:
		p := w.processes[action.ID]
		w.actions.Go(func() { w.discard(ctx, p) })
	case lifecycle.TearDown:
		w.actions.Go(func() { w.tearDown(ctx, cmp.Or(in.Pod.Marks.Deleting, in.Pod.Marks.Ready)) })
	case lifecycle.PostStart, lifecycle.PreStop, lifecycle.Watch, lifecycle.Terminate, lifecycle.Kill:
		w.performOn(w.processes[w.state.Containers[action.Container].Run.ID], in.Pod.Object, action)
	case lifecycle.End, lifecycle.BeginStop:
	}
}

// adopt builds the state from what is there, which for a new pod is nothing.
func (w *worker) adopt(ctx context.Context, left *remains) {
	var known lifecycle.Remains
	if address, since, ok := w.sandbox.Address(); ok {
		known.IP, known.SandboxSince = address.String(), since
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, found := range left.containers {
		if found.Name == containers.PauseName && found.Started && known.IP != "" && w.pause.container == nil {
			w.watchPause(ctx, found.Container)
			continue
		}
		run := runOf(found.Identity)
		run.StartedAt = found.Created
		known.Containers = append(known.Containers, lifecycle.Found{Name: found.Name, Run: *run, Alive: found.Started})
		w.processes[run.ID] = &process{Container: found.Container}
	}
	w.state = lifecycle.NewState(w.input(), known)
	w.state.Rejection = w.rejection
	for name, c := range w.state.Containers {
		if c.Run != nil && c.Run.Exit == nil {
			w.supervise(ctx, w.processes[c.Run.ID], specOf(w.pod.Object, name), w.openLog(name, c.Run.Attempt))
		}
	}
}

func (w *worker) logName() logs.Pod {
	return logs.Pod{Namespace: w.name.Namespace, Name: w.name.Name, UID: w.uid}
}

// specOf gives nil if the pod has no such container.
func specOf(pod *corev1.Pod, name string) *corev1.Container { return podspec.Named(&pod.Spec, name) }
