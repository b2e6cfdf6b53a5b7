package events

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/util/wait"

	"wake/events/stream"
	"wake/schemas/event"
)

// ReplicaConfig places a replica among its peers.
type ReplicaConfig struct {
	Dir string
	// Name is never used again by a replica that starts from an empty Dir, which would break the promises that Raft
	// remembers under it.
	Name string
	// Address is where its peers reach it. Peers has that too, and tells a new replica how many make a quorum.
	Address netip.AddrPort
	Peers   []netip.AddrPort
	// Joins is set if the peers hold a log already. The replica then takes no part in founding a cluster.
	Joins bool
	// TLS serves and dials, and lets in none but the cluster's servers.
	TLS *tls.Config
}

// routes are the addresses that NATS dials. An empty replica takes their number for the cluster's size, and leads once
// that many empty ones have voted for it. So three that join at once could found a rival cluster, which the old replicas
// would then follow. One that joins is given more routes than there can be servers. NATS ignores those to itself, and
// learns the true size from the leader.
func (c ReplicaConfig) routes() []netip.AddrPort {
	if !c.Joins {
		return c.Peers
	}
	return slices.Concat(c.Peers, slices.Repeat([]netip.AddrPort{c.Address}, server.StreamMaxReplicas))
}

// Replica is one of the NATS servers that hold a replicated log. It has no clients outside this process.
type Replica struct {
	*Broker
	name string
}

// StartReplica starts a NATS server that looks for its peers.
func StartReplica(config ReplicaConfig) (*Replica, error) {
	broker, err := startBroker(config.Dir, func(o *server.Options) {
		ownCopy := &server.SubjectPermission{Deny: []string{directGet + ">"}}
		o.ServerName, o.TLSConfig = config.Name, nil
		// NATS takes no peers unless it has a port for clients. Nobody outside the process has a token for this one.
		o.DontListen, o.Host, o.Port = false, "127.0.0.1", server.RANDOM_PORT
		o.Cluster = server.ClusterOpts{
			Name: "wake", Host: "0.0.0.0", Port: int(config.Address.Port()), Advertise: config.Address.String(),
			TLSConfig: config.TLS, TLSTimeout: handshakeTimeout.Seconds(), AuthTimeout: handshakeTimeout.Seconds(),
			// TCP alone would take minutes to give up on a cut cable, and be slow to notice that it is back.
			PingInterval: 2 * time.Second, MaxPingsOut: 3,
			PoolSize:    1,
			Permissions: &server.RoutePermissions{Import: ownCopy, Export: ownCopy},
		}
		for _, peer := range config.routes() {
			o.Routes = append(o.Routes, &url.URL{Scheme: "nats", Host: peer.String()})
		}
	})
	if err != nil {
		return nil, err
	}
	return &Replica{broker, config.Name}, nil
}

// Name is the replica's among its peers.
func (r *Replica) Name() string { return r.name }

// ConnectSystem opens a connection that can change JetStream's set of peers.
func (r *Replica) ConnectSystem() (*nats.Conn, error) {
	return r.connect(r.server.SystemAccount().Name, nil)
}

// StartBroker starts a broker for agents and subscribers, whose ConnectLog leads here. It keeps nothing under dir.
func (r *Replica) StartBroker(dir string) (*Broker, error) {
	b, err := StartBroker(dir)
	if err == nil {
		b.replica = r
	}
	return b, err
}

// Leads reports whether this replica believes that it leads the log's stream. It may be wrong for some seconds.
func (r *Replica) Leads() bool {
	// Raft takes longer than the routes' pings to notice that every peer is gone.
	return r.server.JetStreamIsStreamLeader(logAccount, StreamName) && r.server.NumRemotes() > 0
}

// Current reports whether this replica leads the log's stream, or has just heard from the one that does.
func (r *Replica) Current() bool {
	return r.server.JetStreamIsStreamCurrent(logAccount, StreamName) && r.server.NumRemotes() > 0
}

// StepDown hands over the streams that this replica leads, in a tenth of the time of an election.
func (r *Replica) StepDown() {
	for _, name := range []string{StreamName, stream.Fence} {
		_ = r.server.JetStreamStepdownStream(logAccount, name) // it fails for one that is not here
	}
}

// Peers gives the Raft ids of all that JetStream counts as its servers, this one included.
func (r *Replica) Peers() ([]string, error) {
	info, err := r.server.Jsz(nil)
	if err != nil {
		return nil, err
	}
	if info.Meta == nil || info.Meta.Leader == "" {
		return nil, errors.New("JetStream has no leader")
	}
	ids := []string{r.server.Node(), info.Meta.Peer}
	for _, peer := range info.Meta.Replicas {
		ids = append(ids, peer.Peer)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Lasts gives the last sequence of each stream in this replica's own store.
func (r *Replica) Lasts() (map[string]uint64, error) {
	extents, err := r.extents()
	lasts := map[string]uint64{}
	for name, e := range extents {
		lasts[name] = e.last
	}
	return lasts, err
}

func (r *Replica) extents() (map[string]extent, error) {
	account, err := r.server.JszAccount(&server.JSzOptions{Account: logAccount, Streams: true})
	if err != nil {
		return nil, fmt.Errorf("looking at this server's replica: %w", err)
	}
	extents := map[string]extent{}
	for _, s := range account.Streams {
		extents[s.Name] = extent{s.State.FirstSeq, s.State.LastSeq, s.State.Msgs}
	}
	return extents, nil
}

// OpenLog waits until this replica can be read up to an event, and checks that no event is missing from it.
// After a power cut, that takes the peers, who know how much of its Raft log was committed.
func (r *Replica) OpenLog(ctx context.Context, conn *nats.Conn, reach event.Seq) (*Log, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	if err != nil {
		return nil, err
	}
	l := &Log{conn: conn, news: news{recheck: 2 * time.Second}}
	l.settle = func(ctx context.Context) error {
		return wait.PollUntilContextCancel(ctx, glance, true, func(context.Context) (bool, error) { return r.Current(), nil })
	}
	l.state = func(context.Context) (extent, error) {
		extents, err := r.extents()
		return extents[StreamName], err
	}
	err = wait.PollUntilContextCancel(ctx, glance, true, func(ctx context.Context) (bool, error) {
		if state, err := l.state(ctx); err != nil || state.last < max(uint64(reach), 1) || !r.Current() {
			return false, err
		}
		err := l.probe(ctx, js)
		if errors.Is(err, jetstream.ErrStreamNotFound) || stream.Unanswered(err) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return nil, err
	}
	return l, cmp.Or(l.listen(), l.CheckCount(ctx))
}

// glance is how often a replica is asked whether it has caught up.
const glance = 20 * time.Millisecond

// probe gets the stream's handle, and tries a read. A replica starts to answer those some time after it starts.
func (l *Log) probe(ctx context.Context, js jetstream.JetStream) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if l.stream, err = js.Stream(ctx, StreamName); err == nil {
		_, err = l.Head(ctx)
	}
	return err
}
