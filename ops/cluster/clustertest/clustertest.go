// Package clustertest gives tests a whole Wake with no agent, in their own process, on a port of the loopback address.
package clustertest

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"

	"wake/ops/client"
	"wake/ops/cluster"
)

// Server is a running cluster, with a client that is its administrator.
type Server struct {
	*kubernetes.Clientset
	Options cluster.Options
	// Stop ends it before the test does. Start brings it back.
	Stop func()

	t    testing.TB
	rest lastRest
}

// Must panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// portsTried starts anywhere, so that test processes keep out of each other's way.
var portsTried atomic.Uint32

func init() { portsTried.Store(uint32(os.Getpid()) * 997) }

// FreePort finds a port on which nothing listens, and gives none twice. It is below those that the kernel picks for
// connections, so none of them takes it before the test does, or while the test's server is stopped.
func FreePort(t testing.TB) uint16 {
	const first, count = 10000, 20000
	for range count {
		port := uint16(first + portsTried.Add(1)%count)
		// A name in the kernel's abstract namespace keeps other packages' tests off the port, even while nothing listens on it.
		claim, err := new(net.ListenConfig).Listen(t.Context(), "unix", fmt.Sprint("@wake-test-port-", port))
		if err != nil {
			continue
		}
		t.Cleanup(func() { claim.Close() })
		if free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint(":", port)); err == nil {
			free.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// Up founds a cluster, which ends with the test.
func Up(t testing.TB, adjust ...func(*cluster.Options)) *Server {
	o := cluster.DefaultOptions()
	o.DataDir, o.AdvertiseAddress, o.Port, o.NoAgent, o.NodeName = t.TempDir(), "127.0.0.1", FreePort(t), true, "n1"
	o.NodeGrace = 0 // its Nodes have no agents
	for _, f := range adjust {
		f(&o)
	}
	s := &Server{t: t, Options: o}
	s.Options.OnRest = s.rest.note
	s.Start()
	return s
}

// Start runs the cluster, and returns once it can take pods. A new one is then at rest: it appends nothing until the test writes.
func (s *Server) Start() {
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- cluster.Up(ctx, s.Options) }()
	s.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			s.t.Errorf("the cluster failed: %v", err)
		}
	})
	s.t.Cleanup(s.Stop)
	s.Until("a ready cluster with a default account", func() bool {
		config, err := s.Flags("", "").ToRESTConfig()
		if err != nil {
			return false
		}
		config.QPS = -1
		s.Clientset = Must(kubernetes.NewForConfig(config))
		_, err = s.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err == nil && s.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil
	})
}

// Until waits for a condition, and fails the test after a minute.
func (s *Server) Until(what string, holds func() bool) {
	s.t.Helper()
	check := func(context.Context) (bool, error) { return holds(), nil }
	if wait.PollUntilContextTimeout(s.t.Context(), 10*time.Millisecond, time.Minute, true, check) != nil {
		s.t.Fatalf("never saw %s", what)
	}
}

// Flags are kubectl's, with --as, --namespace and --as-group. An empty user is the administrator.
func (s *Server) Flags(user, namespace string, groups ...string) *genericclioptions.ConfigFlags {
	flags := genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.CacheDir = new(filepath.Join(s.Options.DataDir, "kubeconfig")), new(filepath.Join(s.Options.DataDir, "cache"))
	flags.Impersonate, flags.ImpersonateGroup, flags.Namespace = &user, &groups, &namespace
	return flags
}

// Client is what Wake's commands use, with those flags.
func (s *Server) Client(user, namespace string, groups ...string) *client.Client {
	return Must(client.New(s.Flags(user, namespace, groups...)))
}

// As is an administrator of that name.
func (s *Server) As(user string) *kubernetes.Clientset {
	config := Must(s.Flags(user, "", "system:masters").ToRESTConfig())
	config.QPS = -1
	return Must(kubernetes.NewForConfig(config))
}
