package gateway

import (
	"slices"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/kind"
	"wake/schemas/networking"
	"wake/schemas/storage"
)

// optional is what nodes are fed only while a feature is on. Agents act on what they are fed, and know of no features.
// An entry is whole{some.Kind}, a share of its own making, or shares{…} of both.
var optional = map[feature.Name]share{
	feature.Ingress:       ingresses,
	feature.Gateway:       gateways,
	feature.NetworkPolicy: shares{whole{networking.NetworkPolicies.Kind}, peers{}},
	feature.LocalStorage:  condemnedVolumes{},
	feature.CSI:           shares{whole{storage.CSIDrivers.Kind}, own{storage.CSINodes.Kind, storage.VolumeAttachments.Kind}, volumeSecrets{}},
}

// A share is a part of the cluster that nodes are fed.
type share interface {
	// allows reports whether the node may read an object.
	allows(v *view.View, node string, entry *view.Any) bool
	// list gives the subjects that the node may read, and perhaps more.
	list(v *view.View, node string) []event.Subject
	// affected calls touch for each node, or everyNode, and subject whose readable state a change may have altered.
	affected(v *view.View, c view.Change, touch func(node string, s event.Subject))
}

// everyNode stands for all nodes where a share names one. No Node can have this name.
const everyNode = "*"

// fed is all that nodes may read while the given features are on.
func fed(features feature.Set) share {
	all := shares{nodes{whole{core.Nodes.Kind}}, routingKinds, ownPods{}}
	for _, name := range feature.All {
		if s, ok := optional[name]; ok && features.Has(name) {
			all = append(all, s)
		}
	}
	return all
}

// whole is the share of every object of some kinds, for every node.
type whole []*kind.Kind

func (w whole) allows(_ *view.View, _ string, entry *view.Any) bool {
	return slices.Contains(w, entry.Kind)
}

func (w whole) list(v *view.View, _ string) (subjects []event.Subject) {
	for _, k := range w {
		for entry := range v.In(k, "") {
			subjects = append(subjects, entry.Subject)
		}
	}
	return subjects
}

func (w whole) affected(_ *view.View, c view.Change, touch func(string, event.Subject)) {
	if slices.Contains(w, c.Kind) {
		touch(everyNode, c.Subject)
	}
}

// shares is the union of several.
type shares []share

func (all shares) allows(v *view.View, node string, entry *view.Any) bool {
	return slices.ContainsFunc(all, func(s share) bool { return s.allows(v, node, entry) })
}

func (all shares) list(v *view.View, node string) (subjects []event.Subject) {
	for _, s := range all {
		subjects = append(subjects, s.list(v, node)...)
	}
	return subjects
}

func (all shares) affected(v *view.View, c view.Change, touch func(string, event.Subject)) {
	for _, s := range all {
		s.affected(v, c, touch)
	}
}
