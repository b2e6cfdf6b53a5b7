package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"wake/events/latch"
	"wake/ops/join"
	"wake/ops/pki"
	"wake/ops/replicas"
	"wake/reactors/apiserver/relay"
	"wake/reactors/apiserver/store"
	"wake/schemas/core"
	"wake/schemas/member"
	"wake/schemas/report"
)

// server is a machine that holds the log, or stands by to. Its port and its agent last as long as it does.
// Behind them its store may stop and start again, and inside that its terms as the leader come and go.
type server struct {
	config
	settings settings
	keys     *pki.Keys
	serving  *pki.Serving
	machine  *join.Machine
	local    *replicas.Local
	front    *relay.Front

	store  latch.Latch[*store.Store]
	duties latch.Latch[*duties]
	// rested is whether its reactors have ever had nothing to do.
	rested atomic.Bool
}

// runServer runs the server of a data directory that has its settings and keys. One that joined has the URL that it was given.
func (c config) runServer(ctx context.Context, joinedAt *url.URL) error {
	// It starts anew after a full disk has stopped it.
	err := c.guard.Run(ctx, func(ctx context.Context) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", c.api.Port()))
		if err != nil {
			return fmt.Errorf("--port: %w", err)
		}
		defer listener.Close()
		s, err := c.openServer(joinedAt)
		if err != nil {
			return err
		}
		if err := writeKubeconfig(c, s.keys); err != nil {
			return fmt.Errorf("--kubeconfig: %w", err)
		}
		slog.Info("starting", "version", Version, "node", c.node.NodeName, "api", c.apiURL(), "kubeconfig", c.kubeconfig)
		return unlessStopped(ctx, s.run(ctx, listener))
	})
	if errors.Is(err, join.ErrRemoved) {
		return c.retire(ctx)
	}
	return err
}

func (c config) openServer(joinedAt *url.URL) (s *server, err error) {
	s = &server{config: c}
	if s.settings, _, err = readSettings(c.dataDir); err == nil {
		err = s.settings.checkServer(c)
	}
	if err != nil {
		return nil, err
	}
	if s.keys, err = pki.Load(filepath.Join(c.dataDir, keysDir)); err != nil {
		return nil, err
	}
	s.serving = s.keys.Serving(
		append([]string{"localhost", c.node.NodeName, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}, c.sanNames...),
		append([]netip.Addr{c.api.Addr(), netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback(), core.APIServiceIP(c.node.ServiceCIDR)}, c.sanAddresses...))
	peer, err := s.keys.Peer()
	if err != nil {
		return nil, err
	}

	replicaDir := s.storeConfig(nil).ReplicaDir()
	self := member.Endpoints{API: c.apiURL(), NATS: "tls://" + netip.AddrPortFrom(c.api.Addr(), c.natsPort).String(), Peer: c.peer}
	if self.Replica, err = replicas.Name(replicaDir, c.node.NodeName); err != nil {
		return nil, err
	}
	if s.machine, err = join.Open(join.Config{Server: joinedAt, CA: s.keys.CA(), Node: c.node.NodeName, Dir: c.dataDir, Endpoints: self}); err != nil {
		return nil, err
	}
	s.local = &replicas.Local{Dir: replicaDir, Self: self, Roster: s.machine.Roster, TLS: s.keys.AmongPeers(peer), Progress: s.progress}
	s.front = relay.New(relay.Config{
		Server: c.node.NodeName, Others: s.otherAPIs, VerifyPeer: s.keys.VerifyPeer,
		TLS: &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: s.keys.Pool(), Certificates: []tls.Certificate{peer}},
	})
	return s, nil
}

func (c config) apiURL() string { return "https://" + c.api.String() }

func (s *server) otherAPIs() (urls []string) {
	roster, _ := s.machine.Roster.Get()
	for _, other := range roster.Servers {
		if other.Name != s.node.NodeName {
			urls = append(urls, other.API)
		}
	}
	return urls
}

// run starts the store and the agent side by side, since containerd and the log each take a moment. Either's end ends both.
func (s *server) run(ctx context.Context, listener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	// The port outlasts the store, which finishes its writes as it stops.
	open, shut := context.WithCancel(context.WithoutCancel(ctx))
	founded := s.settings.Role == founder
	group.Go(func() error { return s.serveHTTPS(open, listener) })
	group.Go(func() error {
		defer shut()
		return s.holdLog(ctx)
	})
	group.Go(func() error {
		if s.noAgent && founded { // its link would serve only to hear of other servers
			if _, err := s.machine.Roster.Await(ctx, hasSeveral); err != nil {
				return err
			}
		}
		return s.runLinked(ctx, func(ctx context.Context) (*nats.Conn, error) { return s.dialLeader(ctx, founded) })
	})
	return group.Wait()
}

func hasSeveral(roster report.Roster) bool { return len(roster.Servers) > 1 }

// dialLeader connects this machine's agent, which has no more rights than another machine's, even inside the leader.
func (s *server) dialLeader(ctx context.Context, founded bool) (*nats.Conn, error) {
	roster, _ := s.machine.Roster.Get()
	if _, leading := s.duties.Peek(); !leading && (!founded || hasSeveral(roster)) {
		return s.machine.Dial(ctx)
	}
	d, err := s.awaitDuties(ctx)
	if err != nil {
		return nil, err
	}
	return d.broker.ConnectNode(s.node.NodeName)
}

func (s *server) serveHTTPS(ctx context.Context, listener net.Listener) error {
	defer s.front.Close()
	// A request that waits for its turn leaves its body unread, which must not keep another's on that connection out.
	const streams, window = 1000, 256 << 10
	https := &http.Server{
		Handler:           s.front,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		TLSConfig:         &tls.Config{GetCertificate: s.serving.Certificate, ClientAuth: tls.RequestClientCert, ClientCAs: s.keys.Pool()},
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: streams, MaxReceiveBufferPerStream: window, MaxReceiveBufferPerConnection: streams * window},
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       90 * time.Second,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = https.Close() })() // its only error is the listener's
	if err := https.ServeTLS(listener, "", ""); ctx.Err() == nil {
		return err
	}
	return nil
}

// retire removes the pods of a server that has been removed. Its log stays, for its owner to delete.
func (c config) retire(ctx context.Context) error {
	stored, _, err := readSettings(c.dataDir)
	if stored.Removed = true; err == nil {
		err = errors.Join(stored.write(c.dataDir), c.removePods(ctx))
	}
	return errors.Join(stored.checkServer(c), err)
}
