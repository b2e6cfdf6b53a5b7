package pods

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/podenv"
	"wake/agent/pods/lifecycle"
	"wake/schemas/event"
)

const (
	// networkTimeout bounds a call to CNI, which is not cut short by anything else.
	networkTimeout = time.Minute
	// acceptPause lets a program accept the connections that were routed to it just before the rules changed.
	acceptPause = 30 * time.Millisecond
)

func (w *worker) syncVolumes(ctx context.Context, in lifecycle.Input) {
	w.volumesMu.Lock()
	again, err := w.volumes.Sync(ctx, in.View, w.node.Load(), in.Pod.Object)
	w.volumesMu.Unlock()
	w.update(func(in lifecycle.Input) { w.state.VolumesSynced(in, again, err) })
}

// attachment is the outcome of building a sandbox, for containers that are created meanwhile.
type attachment struct {
	done chan struct{}
	err  error
}

// wait accepts the nil of a sandbox that was adopted.
func (a *attachment) wait(ctx context.Context) error {
	if a == nil {
		return ctx.Err()
	}
	select {
	case <-a.done:
		return errors.Join(a.err, ctx.Err())
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *worker) buildSandbox(ctx context.Context, pod *corev1.Pod, attached *attachment) {
	defer close(attached.done)
	var ip string
	if attached.err = w.pinSandbox(ctx, pod); attached.err == nil {
		w.update(func(lifecycle.Input) { w.state.Sandbox.Pinned = true })
		ip, attached.err = w.connectSandbox(ctx, pod)
	}
	w.update(func(in lifecycle.Input) { w.state.SandboxBuilt(in, ip, attached.err) })
}

// pinSandbox first clears away an earlier try.
func (w *worker) pinSandbox(ctx context.Context, pod *corev1.Pod) error {
	hostname, err := hostnameOf(pod)
	if err != nil {
		return err
	}
	if err := errors.Join(w.stopPause(ctx), w.sandbox.Remove()); err != nil {
		return err
	}
	return w.sandbox.Create(pod, hostname)
}

func hostnameOf(pod *corev1.Pod) (string, error) {
	if pod.Spec.HostNetwork {
		return os.Hostname()
	}
	return podenv.Hostname(pod)
}

func (w *worker) connectSandbox(ctx context.Context, pod *corev1.Pod) (ip string, err error) {
	address := w.config.NodeIP
	var hosts []byte
	if pod.Spec.HostNetwork {
		hosts, _ = os.ReadFile("/etc/hosts") // a host may have none
	} else if address, err = w.attach(ctx, pod); err != nil {
		return "", err
	}
	pod = w.addressed(pod, address.String())
	resolvConf := podenv.ResolvConf(pod, w.config.ClusterDNS, w.config.HostResolvConf())
	if err := w.sandbox.SetUp(address, podenv.Hosts(pod, hosts), resolvConf); err != nil {
		return "", err
	}
	return address.String(), nil
}

func (w *worker) attach(ctx context.Context, pod *corev1.Pod) (netip.Addr, error) {
	if err := w.attaching.Acquire(ctx, 1); err != nil {
		return netip.Addr{}, err
	}
	defer w.attaching.Release(1)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), networkTimeout)
	defer cancel()
	return w.config.Network.Attach(ctx, pod, w.sandbox.Network())
}

// addressed gives the pod with the addresses that its status is about to show.
func (w *worker) addressed(pod *corev1.Pod, ip string) *corev1.Pod {
	copied, hostIP := *pod, w.config.NodeIP.String()
	copied.Status.HostIP, copied.Status.HostIPs = hostIP, []corev1.HostIP{{IP: hostIP}}
	copied.Status.PodIP, copied.Status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	return &copied
}

func (w *worker) drain(ctx context.Context, seq event.Seq) {
	ctx, cancel := context.WithTimeout(ctx, lifecycle.MaxDrain)
	defer cancel()
	if w.config.Cluster.AwaitRouted(ctx, seq) == nil && sleep(ctx, acceptPause) {
		w.update(func(in lifecycle.Input) { w.state.Drain.Finish(in.Now, nil) })
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *worker) tearDown(ctx context.Context, cause event.Seq) {
	err := w.dismantle(ctx)
	var unmountErr error
	if err == nil { // a subPath holds on to a driver's mount for as long as the pod's folder is there
		unmountErr = w.config.Storage.Drivers.Unmount(ctx, w.uid, cause)
		err = unmountErr
	}
	w.update(func(in lifecycle.Input) {
		if unmountErr != nil {
			w.state.UnmountFailed(unmountErr)
		}
		if err != nil && w.state.TearDown.Failures == 0 {
			w.log.Warn("cannot clear up after the pod, and will try again", "error", err)
		}
		w.state.TearDown.Finish(in.Now, err)
	})
}

func (w *worker) dismantle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), networkTimeout)
	defer cancel()
	if err := errors.Join(w.stopPause(ctx), w.config.Network.Detach(ctx, w.uid, w.sandbox.Network())); err != nil {
		return err
	}
	w.volumesMu.Lock()
	defer w.volumesMu.Unlock()
	return w.config.remove(w.uid, w.volumes)
}
