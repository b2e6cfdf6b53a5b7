package faults

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"wake/ops/client"
	"wake/ops/isolate"
	"wake/ops/testbed"
	"wake/schemas/report"
)

// patience is for anything that should come about, on a machine that is very busy.
const patience = 3 * time.Minute

// cluster is three hosts that run servers and no pods.
type cluster struct {
	*testbed.Site
	t       *testing.T
	servers []*server
}

type server struct {
	*testbed.Host
	// network is the host's, for other goroutines than the test's. It is nil while the power is off.
	network atomic.Pointer[isolate.Network]
	// running is whether wake should be.
	running bool
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{Site: testbed.New(t), t: t}
	for _, name := range []string{"n1", "n2", "n3"} {
		s := &server{Host: c.Host(name, testbed.Near)}
		s.network.Store(new(s.Network()))
		c.servers = append(c.servers, s)
	}
	return c
}

func (c *cluster) found() {
	c.servers[0].Up("--no-agent")
	c.servers[0].running = true
}

// grow has the others join, and does not wait for them.
func (c *cluster) grow() {
	for _, s := range c.servers[1:] {
		s.Join(c.servers[0].Host, "server", "--no-agent")
		s.running = true
	}
}

func (s *server) stop(signal syscall.Signal) (clean bool) {
	s.running = false
	return s.Stop(signal).Success()
}

func (s *server) start() {
	s.Start()
	s.running = true
}

// dialBeside connects from the server's own host, and so from its side of any cut.
func (s *server) dialBeside(ctx context.Context, network, address string) (conn net.Conn, err error) {
	host := s.network.Load()
	if host == nil {
		return nil, errors.New("the power is off")
	}
	err = host.Do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// errNotSent marks a failure to connect.
var errNotSent = errors.New("the request was not sent")

// connect gives a client of the core API with a connection of its own, which it soon gives up if that goes silent.
func (c *cluster) connect(s *server, dial dialer) rest.Interface {
	config, err := c.flags(s).ToRESTConfig()
	c.must(err)
	config.QPS = -1
	secure, err := rest.TLSConfigFor(config)
	c.must(err)
	transport := &http.Transport{
		TLSClientConfig: secure, TLSHandshakeTimeout: requestTimeout, ForceAttemptHTTP2: true,
		HTTP2: &http.HTTP2Config{SendPingTimeout: requestTimeout, PingTimeout: requestTimeout},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, fmt.Errorf("%w: %w", errNotSent, err)
			}
			return conn, nil
		},
	}
	c.t.Cleanup(transport.CloseIdleConnections)
	clients, err := kubernetes.NewForConfigAndClient(config, &http.Client{Transport: transport})
	c.must(err)
	return clients.CoreV1().RESTClient()
}

func (c *cluster) flags(s *server) *genericclioptions.ConfigFlags {
	return &genericclioptions.ConfigFlags{KubeConfig: &c.Kubeconfig, APIServer: new(s.URL()), CacheDir: new(s.DataDir + ".cache")}
}

// admin is a client for Wake's own commands. It shares no connection with an earlier one, which a fault may have left dead.
func (c *cluster) admin(s *server) *client.Client {
	flags := c.flags(s)
	flags.WrapConfigFn = func(config *rest.Config) *rest.Config {
		config.Dial = new(net.Dialer).DialContext
		return config
	}
	admin, err := client.New(flags)
	c.must(err)
	return admin
}

// whole waits until every server holds the log and has its projection, and gives the leader.
func (c *cluster) whole() (leader *server) {
	c.t.Helper()
	admin := c.admin(c.servers[0])
	c.until("three replicas", 250*time.Millisecond, func(ctx context.Context) error {
		status, err := admin.Status(ctx)
		if err != nil {
			return err
		}
		if status.Replicas != len(c.servers) || slices.ContainsFunc(status.Members, func(m report.Member) bool { return m.Lag == nil }) {
			return fmt.Errorf("%+v", status)
		}
		leader = c.servers[slices.IndexFunc(c.servers, func(s *server) bool { return s.Name == status.Leader })]
		return nil
	})
	return leader
}

// until repeats a check until it passes. It fails at once if a server has ended by itself.
func (c *cluster) until(what string, every time.Duration, check func(context.Context) error) {
	c.t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(c.t.Context(), every, patience, true, func(ctx context.Context) (bool, error) {
		for _, s := range c.servers {
			select {
			case <-s.Exited():
				if s.running {
					return false, fmt.Errorf("%s has ended by itself", s.Name)
				}
			default:
			}
		}
		if err := check(ctx); ctx.Err() == nil {
			last = err
		}
		return last == nil && ctx.Err() == nil, nil
	})
	if err != nil {
		c.t.Fatalf("waiting for %s: %v", what, errors.Join(err, last))
	}
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
