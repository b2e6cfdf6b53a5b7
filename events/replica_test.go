package events

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func TestReplicasThatJoinAtOnceDoNotElectOneOfThemselves(t *testing.T) {
	t.Parallel()
	var addresses []netip.AddrPort
	for range 3 {
		free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		addresses = append(addresses, free.Addr().(*net.TCPAddr).AddrPort())
		free.Close()
	}
	var newcomers []*Replica
	for i, name := range []string{"a", "b", "c"} {
		r, err := StartReplica(ReplicaConfig{Dir: t.TempDir(), Name: name, Address: addresses[i], Peers: addresses, Joins: true})
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		newcomers = append(newcomers, r)
	}
	// The terms go on rising only while elections fail.
	for term := uint64(0); term < 3; time.Sleep(glance) {
		for _, r := range newcomers {
			meta := (*r.server.Raftz(&server.RaftzOptions{}))[server.DEFAULT_SYSTEM_ACCOUNT]["_meta_"]
			if term = max(term, meta.Term); meta.EverHadLeader {
				t.Fatalf("%s took a newcomer for its leader", r.Name())
			}
		}
	}
}
