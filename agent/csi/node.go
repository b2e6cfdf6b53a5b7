// Package csi is a node's side of the Container Storage Interface: it registers drivers, and has them mount pods' volumes.
//
// Drivers' manifests name the kubelet's folder, so this package uses the same layout:
//
//	plugins_registry/SOCKET                              where a driver's registrar listens
//	plugins/kubernetes.io/csi/DRIVER/HASH/globalmount    a volume, staged once for the node
//	pods/UID/volumes/kubernetes.io~csi/VOLUME/mount      the same, published for one pod
//
// None of that is made before a pod asks for it. What a driver has been asked to do is first recorded in the agent's own
// folder, so it is undone even after a crash or a reboot.
package csi

import (
	"context"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
)

// KubeletDir is where drivers expect to meet the node.
const KubeletDir = "/var/lib/kubelet"

// Cluster is the part of the agent's link that a Node needs.
type Cluster interface {
	Node() string
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
	Commit(ctx context.Context, changes ...loop.Change) (event.Seq, error)
	Token(ctx context.Context, pod *corev1.Pod, spec authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error)
}

// Folders are where a Node keeps things.
type Folders struct {
	// Dir holds the records, and is the agent's own. Root is KubeletDir, but in tests.
	Dir, Root string
}

// Node is the drivers on one machine, and the volumes that they have mounted.
type Node struct {
	Folders
	cluster Cluster
	// stale holds a value if the Node or the CSINode may be out of date.
	stale chan struct{}
	// announcing is held while either is compared and written, and preparing while Root is set up.
	announcing, preparing sync.Mutex

	mu      sync.Mutex
	plugins map[string]*plugin // by driver
	// surveyed says that every socket that was there at the start has been tried.
	surveyed bool
	records  map[volumeID]record
	cause    event.Seq                  // of the latest change to records, until the Node shows it
	busy     map[volumeID]chan struct{} // closed when the volume's operation ends
	advanced chan struct{}              // closed at the next view
}

// Open reads what an earlier agent recorded. Drivers are found once Run is called.
func Open(cluster Cluster, folders Folders) (*Node, error) {
	records, err := folders.load()
	if err != nil {
		return nil, err
	}
	n := &Node{
		Folders: folders, cluster: cluster, stale: make(chan struct{}, 1), plugins: map[string]*plugin{},
		records: records, busy: map[volumeID]chan struct{}{}, advanced: make(chan struct{}),
	}
	return n, nil
}

// Run registers drivers, and keeps the cluster informed of them and of their volumes, until ctx ends.
func (n *Node) Run(ctx context.Context) {
	n.cluster.Observe(n.observe)
	var announcer sync.WaitGroup
	defer announcer.Wait()
	announcer.Go(func() { n.keepAnnouncing(ctx) })
	n.watchRegistry(ctx)
}

func (n *Node) observe(_ *view.View, changes []view.Change) {
	for _, change := range changes {
		if change.Subject.Name == n.cluster.Node() && change.Subject.Namespace == "" {
			n.poke()
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	close(n.advanced)
	n.advanced = make(chan struct{})
}

func (n *Node) poke() {
	select {
	case n.stale <- struct{}{}:
	default:
	}
}

// lock waits for a volume's turn, since a driver may refuse a second operation on it.
func (n *Node) lock(ctx context.Context, id volumeID) (unlock func(), err error) {
	for {
		n.mu.Lock()
		done, taken := n.busy[id]
		if !taken {
			done = make(chan struct{})
			n.busy[id] = done
		}
		n.mu.Unlock()
		if !taken {
			return func() {
				n.mu.Lock()
				defer n.mu.Unlock()
				delete(n.busy, id)
				close(done)
			}, nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
