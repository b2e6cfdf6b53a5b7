package node

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// MaxPods is how many pods a node takes.
const MaxPods = 110

// self is all that a node knows of itself.
type self struct {
	Config
	gauges
	info corev1.NodeSystemInfo
	// network is from networkFacts.
	network map[string]string
	// lately reports whether a kind of pressure was found a short while ago.
	lately func(corev1.NodeConditionType) bool
	// ready means that the pod network is up, on the Node's range.
	ready bool
	// runtimeFault is why containerd counts as down, if it does.
	runtimeFault error
}

// decide gives the changes that bring a Node up to date. Its Object is nil if there is none.
func (s self) decide(entry view.Entry[*corev1.Node], now time.Time) (changes []loop.Change) {
	old := entry.Object
	if old == nil {
		return []loop.Change{s.register(now)}
	}
	// A restarted agent is moments away from having its network, and its pods are running: there is nothing to say yet.
	if !s.ready || old.DeletionTimestamp != nil {
		return nil
	}
	next := old.DeepCopy()
	if next.Labels = merged(old.Labels, s.labels()); !maps.Equal(next.Labels, old.Labels) {
		changes = append(changes, loop.UpdateMetadata(core.Nodes.Kind, next).Because("the agent restored the node's standard labels"))
	}
	if s.describe(next, now); equality.Semantic.DeepEqual(&next.Status, &old.Status) && maps.Equal(next.Annotations, old.Annotations) {
		return changes
	}
	change := loop.UpdateStatus(core.Nodes, next).Because("the machine has changed")
	if busy := next.Annotations[core.BusyPortsAnnotation]; busy != old.Annotations[core.BusyPortsAnnotation] {
		change = change.Because("of the ports that LoadBalancers want, its own programs have %s", cmp.Or(busy, "none"))
	}
	for _, p := range s.pressures() {
		if was, is := core.NodeCondition(old, p.conditionType), core.NodeCondition(next, p.conditionType); was != nil && was.Status != is.Status {
			change = change.Because("%s", is.Message)
		}
	}
	switch was, is := core.NodeReady(old), core.NodeReady(next); {
	case is && !was:
		change = change.As(event.NodeReady).CausedBy(max(entry.Marks.Ready, entry.Marks.Spec)).Because("its runtime and pod network are up").
			Noticing(event.Notice{Reason: "NodeReady", Message: "Node " + s.Name + " status is now: NodeReady"})
	case was && !is:
		change = change.As(event.NodeNotReady).Because("%s", core.NodeCondition(next, corev1.NodeReady).Message).
			Noticing(event.Notice{Reason: "NodeNotReady", Message: "Node " + s.Name + " status is now: NodeNotReady"})
	}
	if core.NodeUnreachable(old) {
		change = change.CausedBy(entry.Marks.Ready).Because("its agent is back")
	}
	return append(changes, change)
}

func (s self) register(now time.Time) loop.Change {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: s.labels()}, Spec: corev1.NodeSpec{Taints: s.Taints}}
	s.describe(node, now)
	return loop.Create(core.Nodes, node).Because("the agent registered its machine")
}

func (s self) labels() map[string]string {
	return map[string]string{
		corev1.LabelHostname: s.Name, corev1.LabelOSStable: s.info.OperatingSystem, corev1.LabelArchStable: s.info.Architecture,
		"beta.kubernetes.io/os": s.info.OperatingSystem, "beta.kubernetes.io/arch": s.info.Architecture,
	}
}

func merged[M ~map[K]V, K comparable, V any](base, over M) M {
	both := M{}
	maps.Copy(both, base)
	maps.Copy(both, over)
	return both
}

// describe keeps what others have added: conditions, and extended resources, which become allocatable.
func (s self) describe(node *corev1.Node, now time.Time) {
	annotate(node, s.network)
	if s.VolumeFolder != "" {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, core.VolumeFolder, s.VolumeFolder)
	}
	status := &node.Status
	status.Capacity = merged(status.Capacity, corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(s.cpus, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(s.memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(s.disk, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(MaxPods, resource.DecimalSI),
	})
	status.Allocatable = merged(status.Capacity, corev1.ResourceList{
		corev1.ResourceMemory: *resource.NewQuantity(max(0, s.memory-minFreeMemory), resource.BinarySI),
	})
	status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: s.IP.String()}, {Type: corev1.NodeHostName, Address: s.Name}}
	status.NodeInfo = s.info
	for _, p := range s.pressures() {
		reported := core.NodeIs(node, p.conditionType, corev1.ConditionTrue)
		setCondition(status, p.condition(reported, s.lately(p.conditionType)), now)
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "the agent can run pods"}
	if !s.ready {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", "the pod network is not set up yet"
	} else if s.runtimeFault != nil {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "KubeletNotReady", "containerd does not answer: "+s.runtimeFault.Error()
	}
	setCondition(status, ready, now)
}

// setCondition stamps a condition only when it changes.
func setCondition(status *corev1.NodeStatus, c corev1.NodeCondition, now time.Time) {
	c.LastTransitionTime = metav1.NewTime(now.Truncate(time.Second))
	c.LastHeartbeatTime = c.LastTransitionTime
	i := slices.IndexFunc(status.Conditions, func(old corev1.NodeCondition) bool { return old.Type == c.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, c)
	} else if status.Conditions[i].Status != c.Status {
		status.Conditions[i] = c
	}
}
