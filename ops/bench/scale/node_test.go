package scale

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/agent/link"
	"wake/agent/node"
	"wake/ops/cluster"
	"wake/ops/join"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/member"
)

// machine is one simulated node.
type machine struct {
	*link.Link
	ip       netip.Addr
	pods     netip.Prefix
	powerOff context.CancelFunc
	conn     atomic.Pointer[nats.Conn]
	// received counts the bytes of the connections before conn.
	received atomic.Uint64

	mu      sync.Mutex
	workers map[types.UID]*worker
}

// boot returns once the nth machine has a range of addresses, and can take pods. Its goroutines are among the running.
func boot(ctx context.Context, s *server, dir string, n int, running *sync.WaitGroup) (*machine, error) {
	name := fmt.Sprintf("node-%d", n)
	dir = filepath.Join(dir, name)
	must(0, os.Mkdir(dir, 0o700))
	token := must(member.ParseToken(must(s.wake.CreateToken(ctx, member.Agent, time.Hour)).Token))
	identity := must(join.Open(join.Config{Server: must(url.Parse(s.url)), CA: token.CA, Node: name, Dir: dir}))
	_, err := identity.Enter(ctx, token.Secret)
	if err != nil {
		return nil, err
	}

	m := &machine{ip: netip.AddrFrom4([4]byte{172, 16, byte(n / 250), byte(1 + n%250)}), workers: map[types.UID]*worker{}}
	ctx, m.powerOff = context.WithCancel(ctx)
	m.Link, err = link.Connect(ctx, func(ctx context.Context) (*nats.Conn, error) {
		conn, err := identity.Dial(ctx)
		if err == nil {
			if old := m.conn.Swap(conn); old != nil {
				m.received.Add(old.Stats().InBytes)
			}
		}
		return conn, err
	}, name)
	if err != nil {
		return nil, err
	}
	registrar := must(node.NewRegistrar(m.Link, node.Config{Name: name, IP: m.ip, Version: cluster.Version, Dir: dir, Ping: func(context.Context) error { return nil }}))
	running.Go(func() { must(0, registrar.Run(ctx)) })
	if _, m.pods, err = registrar.AwaitRange(ctx); err != nil {
		return nil, err
	}
	m.Observe(m.route)
	m.Observe(func(_ *view.View, changes []view.Change) { m.supervise(ctx, changes, running) })
	registrar.NetworkReady(nil) // its Node is never deleted, so it keeps its range
	return m, nil
}

// route reports that the rules for a change of Services are written.
func (m *machine) route(v *view.View, changes []view.Change) {
	if slices.ContainsFunc(changes, func(c view.Change) bool {
		return c.Kind == core.Services.Kind || c.Kind == discovery.EndpointSlices.Kind
	}) {
		m.Routed(v.Seq())
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, w := range m.workers {
			if w.ending.Load() {
				w.poke()
			}
		}
	}
}

// supervise gives each pod a worker, and tells it of changes.
func (m *machine) supervise(ctx context.Context, changes []view.Change, running *sync.WaitGroup) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		if c.Kind != core.Pods.Kind || ctx.Err() != nil {
			continue
		}
		pod := view.Entry[*corev1.Pod]{Object: c.Latest().Object.(*corev1.Pod), Facts: c.Latest().Facts}
		if w := m.workers[pod.Object.UID]; w != nil {
			w.poke()
		} else if c.New != nil {
			w := &worker{machine: m, pod: pod, address: m.freeAddress(), pokes: make(chan struct{}, 1)}
			m.workers[pod.Object.UID] = w
			running.Go(func() {
				w.run(ctx)
				m.mu.Lock()
				defer m.mu.Unlock()
				delete(m.workers, pod.Object.UID)
			})
		}
	}
}

// freeAddress needs mu held.
func (m *machine) freeAddress() netip.Addr {
	taken := map[netip.Addr]bool{}
	for _, w := range m.workers {
		taken[w.address] = true
	}
	free := m.pods.Addr().Next().Next()
	for taken[free] {
		free = free.Next()
	}
	return free
}

func (m *machine) podCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.workers)
}

func (m *machine) bytesReceived() uint64 { return m.received.Load() + m.conn.Load().Stats().InBytes }
