// Package replicas runs a server's part of a replicated log: it starts its replica, fills the replicas from the log of a
// lone server, and keeps their number that of the servers.
package replicas

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"wake/events"
	"wake/events/durable"
	"wake/events/peers"
	"wake/ops/join"
	"wake/schemas/member"
	"wake/schemas/report"
)

// nameFile is inside a replica's folder, so that the name is lost if the data is.
const nameFile = "name"

// Name is that of the replica in dir. It makes the folder if there is none.
func Name(dir, node string) (string, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		name := strings.ReplaceAll(node, ".", "-") + "-" + strings.ToLower(rand.Text()[:8])
		return name, durable.WriteDir(dir, map[string][]byte{nameFile: []byte(name)})
	}
	name, err := os.ReadFile(filepath.Join(dir, nameFile))
	if err != nil {
		return "", fmt.Errorf("the replica in %s is incomplete; run `wake mend`: %w", dir, err)
	}
	return string(name), nil
}

// Local is this server's replica, which starts when it is first needed. Only Keep and Voters may run beside another method.
type Local struct {
	Dir    string
	Self   member.Endpoints
	Roster *join.Roster
	TLS    *tls.Config
	// Progress is told to the peers who ask.
	Progress func() report.Progress

	replica   *events.Replica
	stop      context.CancelFunc
	answering sync.WaitGroup
}

// Start gives the replica, once the roster has enough servers. A new one also waits until the roster has it,
// so that none votes unless the leader has accepted it.
func (l *Local) Start(ctx context.Context) (*events.Replica, error) {
	if l.replica != nil {
		return l.replica, nil
	}
	roster, err := l.Roster.Await(ctx, func(r report.Roster) bool {
		return (r.Replicated || r.Growing()) && slices.Contains(names(r), l.Self.Replica)
	})
	if err != nil {
		return nil, err
	}
	config := events.ReplicaConfig{Dir: l.Dir, Name: l.Self.Replica, Address: l.Self.Peer, Joins: roster.Replicated, TLS: l.TLS}
	for _, server := range roster.Servers {
		config.Peers = append(config.Peers, server.Peer)
	}
	if l.replica, err = events.StartReplica(config); err != nil {
		return nil, fmt.Errorf("the replica on --peer-port %d: %w", l.Self.Peer.Port(), err)
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.answering.Go(func() {
		if err := peers.Answer(ctx, l.replica, l.Progress); ctx.Err() == nil {
			slog.Error("this replica no longer tells its peers how it stands", "error", err)
		}
	})
	return l.replica, nil
}

// Voters lists the replicas that JetStream counts. This one must have started.
func (l *Local) Voters() ([]string, error) { return l.replica.Peers() }

// Close stops the replica, if it has started.
func (l *Local) Close() {
	if l.replica != nil {
		l.stop()
		l.answering.Wait()
		l.replica.Close()
	}
}

func names(roster report.Roster) (names []string) {
	for _, server := range roster.Servers {
		names = append(names, server.Replica)
	}
	return names
}
