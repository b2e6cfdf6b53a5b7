package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/storage"
)

// A claim of a class that waits for a pod gets its volume where the pod fits: a free one that the node reaches or,
// failing that, a new one.

// supplies is what the decision has settled so far for such claims.
type supplies struct {
	settled map[event.Subject]need
	taken   map[*corev1.PersistentVolume]bool
}

// source is where one open claim can get a volume.
type source struct {
	need
	free []offer
	// provision gives the objections to having a volume made for a node.
	provision filter
}

type offer struct {
	volume  *corev1.PersistentVolume
	reaches func(*corev1.Node) bool
}

var (
	noVolume  = []objection{{brief: "no volume can be had there", counted: "node(s) didn't find available persistent volumes to bind"}}
	noDriver  = []objection{{brief: "the volume's driver is not registered", counted: "node(s) did not have the volume's CSI driver"}}
	noStorage = []objection{{brief: "too little free storage", counted: "node(s) did not have enough free storage"}}
)

// sourcesFor puts the smallest claim first, so that it does not get the volume that a larger one could have had.
func (c *cluster) sourcesFor(p *pod) (sources []source) {
	needs, _ := c.needsOf(p)
	for _, n := range needs {
		if !n.open() {
			continue
		}
		s := source{need: n, provision: c.provisioning(n)}
		for _, pv := range claims.Free(c.view, n.Object, n.class.Name) {
			if !c.supplies.taken[pv.Object] {
				s.free = append(s.free, offer{pv.Object, core.Reach(pv.Object)})
			}
		}
		sources = append(sources, s)
	}
	slices.SortStableFunc(sources, func(a, b source) int {
		return a.Object.Spec.Resources.Requests.Storage().Cmp(*b.Object.Spec.Resources.Requests.Storage())
	})
	return sources
}

// provisioning says where a class's provisioner can make a claim's volume.
func (c *cluster) provisioning(n need) filter {
	provisioner := n.class.Provisioner
	driver, _ := claims.Driver(c.view, provisioner)
	// A provisioner that is registered nowhere need not be a CSI driver at all.
	registers := false
	for range view.Indexed(c.view, storage.CSINodes, storage.Runs(provisioner)) {
		registers = true
		break
	}
	counted, rooms := ptr.Deref(driver.StorageCapacity, false), c.roomsFor(n)
	return func(node *node) []objection {
		switch {
		case provisioner == storage.NoProvisioner,
			len(n.class.AllowedTopologies) > 0 && !matchesTopology(n.class, node):
			return noVolume
		case registers && claims.Registration(c.view, provisioner, node.Name) == nil:
			return noDriver
		case counted && !slices.ContainsFunc(rooms, func(room labels.Selector) bool { return room.Matches(labels.Set(node.Labels)) }):
			return noStorage
		}
		return nil
	}
}

func matchesTopology(class *storagev1.StorageClass, n *node) bool {
	return slices.ContainsFunc(class.AllowedTopologies, func(term corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, func(e corev1.TopologySelectorLabelRequirement) bool {
			value, labelled := n.Labels[e.Key]
			return !labelled || !slices.Contains(e.Values, value)
		})
	})
}

// roomsFor selects the nodes for which a driver reports enough room for a claim.
func (c *cluster) roomsFor(n need) (rooms []labels.Selector) {
	for report := range view.Indexed(c.view, storage.CSIStorageCapacities, storage.OfClass(n.class.Name)) {
		largest := cmp.Or(report.Object.MaximumVolumeSize, report.Object.Capacity)
		if largest == nil || largest.Cmp(*n.Object.Spec.Resources.Requests.Storage()) < 0 {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(report.Object.NodeTopology); err == nil {
			rooms = append(rooms, selector)
		}
	}
	return rooms
}

// match gives each source a free volume on a node, or nil where one has to be made.
func match(sources []source, n *node) (chosen []*corev1.PersistentVolume, objections []objection) {
	for _, s := range sources {
		i := slices.IndexFunc(s.free, func(o offer) bool { return o.reaches(n.Node) && !slices.Contains(chosen, o.volume) })
		if i >= 0 {
			chosen = append(chosen, s.free[i].volume)
		} else if objections := s.provision(n); objections != nil {
			return nil, objections
		} else {
			chosen = append(chosen, nil)
		}
	}
	return chosen, nil
}

// filterSupply keeps a pod to the nodes on which each of its open claims can get a volume.
func filterSupply(c *cluster, p *pod) filter {
	sources := c.sourcesFor(p)
	if len(sources) == 0 {
		return nil
	}
	return func(n *node) []objection {
		_, objections := match(sources, n)
		return objections
	}
}

// supply settles a pod's open claims on a node that fits it.
func (c *cluster) supply(entry podEntry, p *pod, n *node) (changes []loop.Change) {
	sources := c.sourcesFor(p)
	chosen, _ := match(sources, n)
	for i, s := range sources {
		var change loop.Change
		if s.volume = chosen[i]; s.volume != nil {
			pv := s.volume.DeepCopy()
			pv.Spec.ClaimRef = core.RefTo(s.Object)
			metav1.SetMetaDataAnnotation(&pv.ObjectMeta, core.BoundByController, "yes")
			change, c.supplies.taken[s.volume] = loop.Update(core.PersistentVolumes, pv).As(event.VolumeReserved), true
		} else {
			pvc := s.Object.DeepCopy()
			metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, core.SelectedNode, n.Name)
			change, s.node = loop.Update(core.PersistentVolumeClaims, pvc).As(event.ClaimNodeSelected), n.Name
		}
		c.supplies.settled[s.Subject] = s.need
		changes = append(changes, change.CausedBy(entry.Marks.Created).Because("pod %s needs claim %s on %s", p.Name, s.Subject.Name, n.Name))
	}
	return changes
}
