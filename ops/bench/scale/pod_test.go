package scale

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/pods/lifecycle"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/podspec"
)

// retryPause is the wait after a report has failed.
const retryPause = time.Second

// worker carries out what the agent's own lifecycle decides for one pod.
type worker struct {
	*machine
	address netip.Addr
	pokes   chan struct{}
	ending  atomic.Bool

	pod   view.Entry[*corev1.Pod] // as last seen
	state *lifecycle.State
}

func (w *worker) poke() {
	select {
	case w.pokes <- struct{}{}:
	default:
	}
}

func (w *worker) input() lifecycle.Input {
	v := w.View()
	pod, present := view.Get(v, core.Pods, w.pod.Subject.Namespace, w.pod.Subject.Name)
	if present {
		w.pod = pod
	}
	return lifecycle.Input{View: v, Pod: w.pod, Gone: !present, HostIP: w.ip.String(), Now: time.Now()}
}

func (w *worker) run(ctx context.Context) {
	w.state = lifecycle.NewState(w.input(), lifecycle.Remains{})
	for ctx.Err() == nil {
		in := w.input()
		if in.Pod.Object.DeletionTimestamp != nil && !w.ending.Swap(true) {
			continue // EndpointSlices wake it from now on, and one may just have changed
		}
		w.state.Recorded(&in.Pod.Object.Status, in.Pod.Version)
		actions, wake := lifecycle.Plan(in, w.state)
		for _, action := range actions {
			w.state.Begin(in, action)
			w.perform(ctx, in, action)
		}
		if len(actions) > 0 {
			continue
		}
		if w.state.Forgettable(in) {
			return
		}
		if changes, _ := lifecycle.Report(in, w.state); len(changes) > 0 {
			_, err := w.Commit(ctx, changes...)
			if err == nil {
				w.state.Notes = nil
				continue
			} else if !errors.Is(err, loop.ErrStale) {
				wake = in.Now.Add(retryPause)
			}
		}
		w.wait(ctx, wake)
	}
}

func (w *worker) wait(ctx context.Context, until time.Time) {
	var alarm <-chan time.Time
	if !until.IsZero() {
		alarm = time.After(time.Until(until))
	}
	select {
	case <-w.pokes:
	case <-alarm:
	case <-ctx.Done():
	}
}

// perform succeeds at once with whatever concerns only the machine.
func (w *worker) perform(ctx context.Context, in lifecycle.Input, a lifecycle.Action) {
	switch a.Verb { // the benchmark's pods have no hooks and no probes
	case lifecycle.SyncVolumes:
		w.state.VolumesSynced(in, time.Time{}, w.fetchTokens(ctx, in.Pod.Object))
	case lifecycle.BuildSandbox:
		w.state.SandboxBuilt(in, w.address.String(), nil)
	case lifecycle.Start:
		image := lifecycle.FullName(podspec.Named(&in.Pod.Object.Spec, a.Container).Image)
		w.state.Started(in, a.Container, &lifecycle.Run{
			ID: fmt.Sprintf("containerd://%064x", in.Pod.Marks.Created), Image: image, ImageID: fmt.Sprintf("%s@sha256:%064x", image, 0),
			Pulled: fmt.Sprintf("Container image %q already present on machine", image),
		})
	case lifecycle.Drain:
		ctx, cancel := context.WithTimeout(ctx, lifecycle.MaxDrain)
		defer cancel()
		_ = w.AwaitRouted(ctx, a.Routed) // a pod that has waited so long stops all the same
		w.state.Drain.Finish(in.Now, nil)
	case lifecycle.Terminate, lifecycle.Kill:
		w.state.Exited(a.Container, lifecycle.Exit{At: in.Now})
	case lifecycle.Discard:
		w.state.Discarded(in, a.ID, nil)
	case lifecycle.TearDown:
		w.state.TearDown.Finish(in.Now, nil)
	}
}

// fetchTokens asks for what a service account's volume holds.
func (w *worker) fetchTokens(ctx context.Context, pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		if volume.Projected != nil {
			_, err := w.Token(ctx, pod, authenticationv1.TokenRequestSpec{ExpirationSeconds: volume.Projected.Sources[0].ServiceAccountToken.ExpirationSeconds})
			return err
		}
	}
	return nil
}
