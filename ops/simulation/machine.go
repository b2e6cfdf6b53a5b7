package simulation

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// What a pod does follows from its image. Any other than these becomes ready and runs for ever.
const (
	neverReady = "never-ready"
	succeeds   = "succeeds"
	mayFail    = "may-fail"
)

// machine is a node. Its agent is a reactor with one key, and so has stale views and failed writes like any other.
type machine struct {
	name, address string
	cpus, pods    int64
	crew          *crew
	on            bool
	lastHeard     time.Time
}

func (w *world) addMachine(number int) {
	m := &machine{name: fmt.Sprint("n", number), address: fmt.Sprint("192.0.2.", number), cpus: oneOf[int64](w, 1, 2, 4), pods: oneOf[int64](w, 5, 110)}
	self := []loop.Key{core.Nodes.Subject("", m.name)}
	m.crew = &crew{machine: m, reactor: loop.Reactor{
		Name: "agent-" + m.name, Initial: self, Decide: m.decide,
		Keys: func(_ *view.View, c view.Change) []loop.Key {
			if c.Kind.Node(c.Latest().Object) != m.name {
				return nil
			}
			return self
		},
	}}
	w.machines, w.crews = append(w.machines, m), append(w.crews, m.crew)
	w.switchOn(m)
}

func (w *world) switchOn(m *machine) {
	if !m.on {
		w.remark("%s is switched on", m.name)
		m.on = true
		w.restart(m.crew)
	}
}

func (w *world) switchOff(m *machine) {
	if m.on {
		w.remark("%s falls silent", m.name)
		m.on, m.lastHeard = false, now()
	}
}

// pulse is what the leader has heard of a node.
func (w *world) pulse(node loop.Key) nodelink.Pulse {
	pulse := nodelink.Pulse{Grace: nodelink.DefaultGrace}
	for _, m := range w.machines {
		if m.name == node.Name && !m.on {
			pulse.Silence = min(time.Since(m.lastHeard), time.Since(w.term))
		}
	}
	return pulse
}

// decide looks after the Node first, and then takes one pod a step further.
func (m *machine) decide(in loop.Input) (d loop.Decision) {
	node, ok := view.Get(in.View, core.Nodes, "", m.name)
	if !ok {
		meta := metav1.ObjectMeta{Name: m.name, Labels: map[string]string{corev1.LabelHostname: m.name, corev1.LabelOSStable: "linux"}}
		d.Add(loop.Create(core.Nodes, &corev1.Node{ObjectMeta: meta, Status: m.status(in.Now)}))
		return d
	}
	if !core.NodeReady(node.Object) || node.Object.Status.Allocatable.Cpu().Value() != m.cpus {
		next := node.Object.DeepCopy()
		next.Status = m.status(in.Now)
		d.Add(loop.UpdateStatus(core.Nodes, next).As(event.NodeReady).CausedBy(node.Marks.Ready))
		return d
	}
	if node.Object.Spec.PodCIDR == "" {
		return d
	}
	for pod := range view.OnNode(in.View, core.Pods, m.name) {
		switch step, since := nextStep(pod); {
		case step == nil:
		case in.Now.Before(since.Add(slowness(pod.Object))):
			d.WakeBy(since.Add(slowness(pod.Object)))
		default:
			d.Add(step(in, pod))
			return d
		}
	}
	return d
}

func (m *machine) status(now time.Time) corev1.NodeStatus {
	room := corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewQuantity(m.cpus, resource.DecimalSI), corev1.ResourcePods: *resource.NewQuantity(m.pods, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(m.cpus<<31, resource.BinarySI),
	}
	return corev1.NodeStatus{
		Capacity: room, Allocatable: room, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "simulated"},
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: m.address}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now)}},
	}
}

type podEntry = view.Entry[*corev1.Pod]

// luck is a number that is the pod's own.
func luck(pod *corev1.Pod) uint32 { return crc32.ChecksumIEEE([]byte(pod.UID)) }

// slowness is how long each of a pod's steps takes.
func slowness(pod *corev1.Pod) time.Duration { return time.Duration(luck(pod)%3000) * time.Millisecond }

func image(pod *corev1.Pod) string { return pod.Spec.Containers[0].Image }

// nextStep gives what is next for a pod, if anything, and since when.
func nextStep(entry podEntry) (step func(loop.Input, podEntry) loop.Change, since time.Time) {
	pod := entry.Object
	since = pod.CreationTimestamp.Time
	if ready := core.PodCondition(&pod.Status, corev1.PodReady); ready != nil {
		since = ready.LastTransitionTime.Time
	}
	if pod.DeletionTimestamp != nil {
		grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
		switch since = pod.DeletionTimestamp.Add(-grace); {
		// An agent always reports the exit. Here most pods go without, for a run that is shorter by a tenth.
		case !core.PodFinished(pod) && (len(pod.Finalizers) > 0 || luck(pod)%4 == 0):
			return exit, since
		case grace > 0:
			return remove, since
		}
		return nil, since
	}
	switch {
	case core.PodFinished(pod):
	case pod.Status.Phase == corev1.PodPending, !core.PodReady(pod) && image(pod) != neverReady:
		return run, since
	case image(pod) == succeeds, image(pod) == mayFail:
		return exit, since
	}
	return nil, since
}

func run(in loop.Input, entry podEntry) loop.Change {
	pod := reported(entry.Object, corev1.PodRunning, image(entry.Object) != neverReady, in.Now)
	if pod.Status.PodIP == "" {
		pod.Status.PodIP = freeAddress(in.View, pod.Spec.NodeName)
		pod.Status.PodIPs, pod.Status.StartTime = []corev1.PodIP{{IP: pod.Status.PodIP}}, new(metav1.NewTime(in.Now))
	}
	return loop.UpdateStatus(core.Pods, pod).CausedBy(max(entry.Marks.Spec, entry.Marks.Ready))
}

func exit(in loop.Input, entry podEntry) loop.Change {
	phase := corev1.PodFailed
	if pod := entry.Object; pod.DeletionTimestamp == nil && (image(pod) == succeeds || luck(pod)%2 == 0) {
		phase = corev1.PodSucceeded
	}
	return loop.UpdateStatus(core.Pods, reported(entry.Object, phase, false, in.Now)).CausedBy(max(entry.Marks.Spec, entry.Marks.Deleting))
}

func remove(_ loop.Input, entry podEntry) loop.Change {
	return loop.Delete(core.Pods.Kind, entry.Object).Immediately().CausedBy(entry.Marks.Deleting)
}

// reported copies a pod with a new phase and readiness.
func reported(pod *corev1.Pod, phase corev1.PodPhase, ready bool, now time.Time) *corev1.Pod {
	pod = pod.DeepCopy()
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now)}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	pod.Status.Phase, pod.Status.Conditions = phase, append(pod.Status.Conditions, condition)
	return pod
}

func freeAddress(v *view.View, nodeName string) string {
	taken := map[string]bool{}
	for pod := range view.OnNode(v, core.Pods, nodeName) {
		taken[pod.Object.Status.PodIP] = true
	}
	node, _ := view.Get(v, core.Nodes, "", nodeName)
	address := netip.MustParsePrefix(node.Object.Spec.PodCIDR).Addr().Next()
	for taken[address.String()] {
		address = address.Next()
	}
	return address.String()
}
