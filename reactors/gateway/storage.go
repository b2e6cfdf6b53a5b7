package gateway

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// own is the share of the objects of some kinds that belong to the node.
type own []*kind.Kind

func (o own) allows(_ *view.View, node string, entry *view.Any) bool {
	return slices.Contains(o, entry.Kind) && entry.Kind.Node(entry.Object) == node
}

func (o own) list(v *view.View, node string) (subjects []event.Subject) {
	for _, k := range o {
		for entry := range view.OnNode(v, kind.Of[kind.Object]{Kind: k}, node) {
			subjects = append(subjects, entry.Subject)
		}
	}
	return subjects
}

func (o own) affected(_ *view.View, c view.Change, touch func(string, event.Subject)) {
	if slices.Contains(o, c.Kind) {
		touch(c.Kind.Node(c.Latest().Object), c.Subject)
	}
}

// condemnedVolumes is the share of the volumes of Wake's own that the node is to erase.
type condemnedVolumes struct{}

// eraser names the node that is to erase a volume now, or gives "".
func eraser(pv *corev1.PersistentVolume) string {
	if pv == nil || !core.Condemned(pv) {
		return ""
	}
	return core.LocalNode(pv)
}

func (condemnedVolumes) allows(_ *view.View, node string, entry *view.Any) bool {
	pv, _ := entry.Object.(*corev1.PersistentVolume)
	return eraser(pv) == node
}

func (condemnedVolumes) list(v *view.View, node string) (subjects []event.Subject) {
	for pv := range view.Indexed(v, core.PersistentVolumes, core.ErasedOn(node)) {
		subjects = append(subjects, pv.Subject)
	}
	return subjects
}

func (condemnedVolumes) affected(_ *view.View, c view.Change, touch func(string, event.Subject)) {
	before, after, _ := view.Objects(c, core.PersistentVolumes)
	for _, node := range []string{eraser(before), eraser(after)} {
		if node != "" {
			touch(node, c.Subject)
		}
	}
}

// erased cuts a node's write to a volume down to saying that its data is gone, and names the node that may say so.
func erased(v *view.View, asked *corev1.PersistentVolume) (_ kind.Object, owner string, _ error) {
	stored, ok := view.Get(v, core.PersistentVolumes, "", asked.Name)
	if !ok || stored.Object.UID != asked.UID {
		return nil, "", loop.ErrStale
	}
	pv := stored.Object.DeepCopy()
	pv.ResourceVersion = asked.ResourceVersion
	pv.Finalizers = slices.DeleteFunc(pv.Finalizers, func(name string) bool { return name == core.DataProtection })
	return pv, eraser(stored.Object), nil
}

// volumeSecrets is the share of the Secrets that the node passes to the drivers of its pods' volumes.
type volumeSecrets struct{}

// secretUsers yields the node of each pod whose volume names a Secret.
func secretUsers(v *view.View, secret event.Subject) iter.Seq[string] {
	return func(yield func(string) bool) {
		for pv := range view.Indexed(v, core.PersistentVolumes, core.Uses(secret)) {
			if claim, bound := usedAs(v, v.Lookup(pv.Subject)); bound {
				for node := range users(v, claim) {
					if !yield(node) {
						return
					}
				}
			}
		}
	}
}

func secretsBehind(v *view.View, of ...event.Subject) (secrets []event.Subject) {
	for _, claim := range of {
		for pv := range view.Indexed(v, core.PersistentVolumes, core.Names(claim)) {
			secrets = append(secrets, core.VolumeSecrets(pv.Object)...)
		}
	}
	return secrets
}

func (volumeSecrets) allows(v *view.View, node string, entry *view.Any) bool {
	if entry.Kind != core.Secrets.Kind {
		return false
	}
	// It goes by the node's pods, since all the volumes of a class may share one Secret.
	for pod := range view.OnNode(v, core.Pods, node) {
		for _, claim := range core.PodClaims(pod.Object) {
			if pvc, ok := view.Get(v, core.PersistentVolumeClaims, claim.Namespace, claim.Name); ok {
				if pv, bound := claims.VolumeOf(v, pvc.Object); bound && slices.Contains(core.VolumeSecrets(pv.Object), entry.Subject) {
					return true
				}
			}
		}
	}
	return false
}

func (volumeSecrets) list(v *view.View, node string) (subjects []event.Subject) {
	for pod := range view.OnNode(v, core.Pods, node) {
		subjects = append(subjects, secretsBehind(v, core.PodClaims(pod.Object)...)...)
	}
	return subjects
}

func (volumeSecrets) affected(v *view.View, c view.Change, touch func(string, event.Subject)) {
	tell := func(nodes iter.Seq[string], secrets []event.Subject) {
		for _, secret := range secrets {
			for node := range nodes {
				touch(node, secret)
			}
		}
	}
	for _, side := range []*view.Any{c.Old, c.New} {
		if side == nil {
			continue
		}
		switch obj := side.Object.(type) {
		case *corev1.Secret:
			tell(secretUsers(v, c.Subject), []event.Subject{c.Subject})
		case *corev1.PersistentVolumeClaim:
			tell(users(v, c.Subject), secretsBehind(v, c.Subject))
		case *corev1.PersistentVolume:
			if obj.Spec.ClaimRef != nil {
				tell(users(v, core.ClaimOf(obj)), core.VolumeSecrets(obj))
			}
		case *corev1.Pod:
			if c.Old == nil || c.New == nil || c.Old.Marks.Spec != c.New.Marks.Spec {
				for _, secret := range secretsBehind(v, core.PodClaims(obj)...) {
					touch(obj.Spec.NodeName, secret)
				}
			}
		}
	}
}
