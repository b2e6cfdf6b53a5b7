package gateway

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/kind"
	"wake/schemas/nodelink"
	"wake/schemas/storage"
)

// writable is what a node may do, and only to its own.
var writable = map[*kind.Kind][]loop.Verb{
	core.Nodes.Kind:             {loop.VerbCreate, loop.VerbUpdateStatus, loop.VerbUpdateMetadata, loop.VerbNote},
	core.Pods.Kind:              {loop.VerbUpdateStatus, loop.VerbDelete, loop.VerbNote},
	core.PersistentVolumes.Kind: {loop.VerbUpdateMetadata, loop.VerbNote},
	storage.CSINodes.Kind:       {loop.VerbCreate, loop.VerbUpdate},
}

var eventType = regexp.MustCompile(`^[A-Za-z]{0,64}$`)

// writer authorizes and makes an agent's writes.
type writer struct {
	store     *store.Store
	features  feature.Set
	committer loop.Committer
	tokens    Tokens
}

func (w writer) commit(ctx context.Context, node string, requested []nodelink.Change) (event.Seq, error) {
	submission := loop.Submission{Actor: event.NodeActorPrefix + node}
	for _, r := range requested {
		change, err := authorize(w.store.View(), node, r)
		if err != nil {
			return 0, err
		}
		if change.Kind == storage.CSINodes.Kind && !w.features.Has(feature.CSI) {
			return 0, fmt.Errorf("the cluster runs with --disable %s", feature.CSI)
		}
		submission.Changes = append(submission.Changes, change)
	}
	return w.committer.Commit(ctx, submission)
}

// authorize gives the change that a node asks for, cut down to what it may change.
func authorize(v *view.View, node string, r nodelink.Change) (loop.Change, error) {
	c := loop.Change{
		Verb: loop.Verb(r.Verb), Kind: schemas.Builtin.ByResource(r.Resource), Options: r.Options,
		Type: r.Type, Cause: r.Cause, Reason: r.Reason, Notices: r.Notices,
	}
	if !slices.Contains(writable[c.Kind], c.Verb) || !eventType.MatchString(c.Type) || (c.Verb == loop.VerbNote && c.Type == "") {
		return c, fmt.Errorf("node %s may not %s %s as %q", node, r.Verb, r.Resource, r.Type)
	}
	var err error
	if c.Object, err = c.Kind.Decode(r.Object); err != nil {
		return c, err
	}
	for i := range c.Notices {
		c.Notices[i].Regarding = event.Reference{}
	}

	owner := c.Object.GetName()
	switch asked := c.Object.(type) {
	case *corev1.Node:
		asked.Spec.PodCIDR, asked.Spec.PodCIDRs = "", nil
	case *corev1.Pod:
		stored, ok := view.Get(v, core.Pods, asked.Namespace, asked.Name)
		if !ok || stored.Object.UID != asked.UID {
			return c, loop.ErrStale
		}
		// Labels and owners decide what a pod serves and who controls it, and the status subresource would take them.
		pod := *stored.Object
		pod.ResourceVersion, pod.Status = asked.ResourceVersion, asked.Status
		c.Object, owner = &pod, pod.Spec.NodeName
	case *corev1.PersistentVolume:
		if c.Object, owner, err = erased(v, asked); err != nil {
			return c, err
		}
	}
	if owner != node {
		return c, fmt.Errorf("node %s may not change %s, which is not its own", node, c.Subject())
	}
	return c, nil
}

func (w writer) token(ctx context.Context, node string, r nodelink.TokenRequest) (authenticationv1.TokenRequestStatus, error) {
	pod, ok := view.Get(w.store.View(), core.Pods, r.Pod.Namespace, r.Pod.Name)
	if !ok || pod.Object.UID != r.UID || pod.Object.Spec.NodeName != node {
		return authenticationv1.TokenRequestStatus{}, fmt.Errorf("%s is not on node %s", r.Pod, node)
	}
	return w.tokens.PodToken(ctx, pod.Object, r.Spec)
}
