package replicas_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

func get[T any](value T, err error) T { return clustertest.Must(value, err) }

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// machine runs `wake up` or `wake join` in this process, with no pods.
type machine struct {
	t       *testing.T
	name    string
	options cluster.Options
	// server and token are empty for the founder.
	server, token string

	cancel context.CancelFunc
	ended  func() error
}

func newMachine(t *testing.T, name string) *machine {
	o := cluster.DefaultOptions()
	o.DataDir, o.AdvertiseAddress, o.NoAgent, o.NodeName, o.NodeGrace = t.TempDir(), "127.0.0.1", true, name, 0
	o.Port, o.NATSPort, o.PeerPort = clustertest.FreePort(t), fmt.Sprint(clustertest.FreePort(t)), fmt.Sprint(clustertest.FreePort(t))
	return &machine{t: t, name: name, options: o}
}

// found starts the first server.
func found(t *testing.T, adjust ...func(*machine)) *machine {
	m := newMachine(t, "n1")
	for _, f := range adjust {
		f(m)
	}
	m.start()
	m.untilServing()
	return m
}

// admit starts another machine, which joins through m.
func (m *machine) admit(name string, role member.Role) *machine {
	other := newMachine(m.t, name)
	other.server, other.options.Retention, other.options.LoadBalancerPool = m.url(), m.options.Retention, m.options.LoadBalancerPool
	until(m.t, "a token", func() error {
		token, err := m.client().CreateToken(m.t.Context(), role, time.Hour)
		other.token = token.Token
		return err
	})
	other.start()
	return other
}

func (m *machine) url() string { return fmt.Sprint("https://127.0.0.1:", m.options.Port) }

func (m *machine) start() {
	ctx, cancel := context.WithCancel(m.t.Context())
	result := make(chan error, 1)
	go func() {
		if m.server == "" {
			result <- cluster.Up(ctx, m.options)
		} else {
			result <- cluster.Join(ctx, m.server, m.token, m.options)
		}
	}()
	ended := sync.OnceValue(func() error { return <-result })
	m.cancel, m.ended = cancel, ended
	m.t.Cleanup(func() { _ = ended() })
}

func (m *machine) stop() {
	m.t.Helper()
	if m.cancel(); m.ended() != nil {
		m.t.Fatalf("%s failed: %v", m.name, m.ended())
	}
}

// failure waits for the machine to give up.
func (m *machine) failure() error {
	defer time.AfterFunc(patience, m.cancel).Stop()
	return m.ended()
}

func (m *machine) flags() *genericclioptions.ConfigFlags {
	return (&clustertest.Server{Options: m.options}).Flags("", "")
}

func (m *machine) client() *client.Client { return get(client.New(m.flags())) }

func (m *machine) core() typed.CoreV1Interface {
	config := get(m.flags().ToRESTConfig())
	config.QPS = -1
	return get(kubernetes.NewForConfig(config)).CoreV1()
}

func (m *machine) untilServing() {
	m.t.Helper()
	until(m.t, m.name+" serve", func() error {
		if _, err := m.flags().ToRESTConfig(); err != nil {
			return err
		}
		_, err := m.core().ServiceAccounts("default").Get(m.t.Context(), "default", metav1.GetOptions{})
		return err
	})
}

// untilReplicas also waits for every one of them to have its projection.
func (m *machine) untilReplicas(want int) (status *report.Status) {
	m.t.Helper()
	until(m.t, fmt.Sprint(want, " replicas"), func() (err error) {
		if status, err = m.client().Status(m.t.Context()); err != nil {
			return err
		}
		if status.Replicas != want || slices.ContainsFunc(status.Members, func(m report.Member) bool { return m.Problem == "" && m.Lag == nil }) {
			return fmt.Errorf("%+v", status)
		}
		return nil
	})
	return status
}

const patience = 2 * time.Minute

func until(t *testing.T, what string, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatalf("never saw %s: %v", what, last)
	}
}

// servers are a replicated cluster's, by name.
type servers map[string]*machine

func three(t *testing.T, adjust ...func(*machine)) servers {
	n1 := found(t, adjust...)
	all := servers{"n1": n1, "n2": n1.admit("n2", member.Server), "n3": n1.admit("n3", member.Server)}
	n1.untilReplicas(3)
	return all
}

// roles gives the leader, once all hold the log, and then the others.
func (all servers) roles() (leader *machine, followers []*machine) {
	sorted := slices.Sorted(maps.Keys(all))
	leader = all[all[sorted[0]].untilReplicas(len(all)).Leader]
	for _, name := range sorted {
		if all[name] != leader {
			followers = append(followers, all[name])
		}
	}
	return leader, followers
}

// writer creates ConfigMaps through one server, as fast as it can.
type writer struct {
	stop func()

	mu           sync.Mutex
	acknowledged map[string]string // each one's resourceVersion
	failures     []error
}

func write(through *machine, prefix string) *writer {
	w, configMaps := &writer{acknowledged: map[string]string{}}, through.core().ConfigMaps("default")
	ctx, cancel := context.WithCancel(through.t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			made, err := configMaps.Create(through.t.Context(), configMap(fmt.Sprint(prefix, "-", i)), metav1.CreateOptions{})
			w.mu.Lock()
			if err != nil {
				w.failures = append(w.failures, err)
			} else {
				w.acknowledged[made.Name] = made.ResourceVersion
			}
			w.mu.Unlock()
			time.Sleep(20 * time.Millisecond)
		}
	})
	w.stop = func() { cancel(); writing.Wait() }
	through.t.Cleanup(w.stop)
	return w
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// untilMore waits for further writes to be acknowledged.
func (w *writer) untilMore(t *testing.T) {
	t.Helper()
	count := func() int {
		w.mu.Lock()
		defer w.mu.Unlock()
		return len(w.acknowledged)
	}
	want := count() + 5
	until(t, "more writes", func() error {
		if have := count(); have < want {
			return fmt.Errorf("%d of %d", have, want)
		}
		return nil
	})
}

// check stops the writer, and has each server show every acknowledged write at its sequence, and a sound chain.
func (w *writer) check(t *testing.T, on ...*machine) {
	t.Helper()
	w.untilMore(t)
	w.stop()
	for _, m := range on {
		held := map[string]string{}
		for _, item := range get(m.core().ConfigMaps("default").List(t.Context(), metav1.ListOptions{})).Items {
			held[item.Name] = item.ResourceVersion
		}
		for name, version := range w.acknowledged {
			if held[name] != version {
				t.Errorf("%s was acknowledged at %s, and %s has it at %q", name, version, m.name, held[name])
			}
		}
		if v := get(m.client().Verify(t.Context(), nil, func(_, _ event.Seq) {})); v.Problem != "" {
			t.Errorf("on %s: %+v", m.name, v.Problem)
		}
	}
}
