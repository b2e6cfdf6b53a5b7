package membership

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"wake/reactors/apiserver/store"
	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

// takeOffice checks that this server is who the log says, and makes the first roster.
func (s *Service) takeOffice(ctx context.Context) error {
	all, err := members(s.config.Store)
	if err != nil {
		return err
	}
	name, self := s.config.Server, s.config.Self
	var own *member.Member
	for _, m := range all {
		switch {
		case m.Name == name && m.Spec.Role == member.Agent:
			return fmt.Errorf("--node-name: %s is the name of a machine that has joined this cluster", name)
		case m.Name != name && m.Spec.Key == self.Key:
			return fmt.Errorf("--node-name: the other servers know this one as %s, which cannot change to %s; pass the old name", m.Name, name)
		case m.Name == name:
			own = m
		}
	}
	if s.config.Store.Replicated() && (own == nil || own.Spec.Key != self.Key) {
		return fmt.Errorf("the server %s has been removed", name)
	}
	if own != nil {
		if err := s.recordSelf(ctx); err != nil {
			return err
		}
	}
	return s.updateRoster()
}

// recordSelf makes this server a Member, which the one that founded the cluster is not until a second joins.
func (s *Service) recordSelf(ctx context.Context) error {
	origin := &store.Origin{Actor: event.NodeActorPrefix + s.config.Server, Reason: describe(s.config.Self.Server)}
	return s.record(store.WithOrigin(ctx, origin), s.config.Server, s.config.Self)
}

func describe(e member.Endpoints) string {
	return fmt.Sprintf("serves at %s, with the replica %s", e.API, e.Replica)
}

// record appends nothing if nothing changes.
func (s *Service) record(ctx context.Context, name string, spec member.Spec) error {
	kind := member.Members.Kind
	return s.config.Store.For(kind).GuaranteedUpdate(ctx, keyOf(kind, name), &member.Member{}, true, nil,
		func(stored runtime.Object, _ storage.ResponseMeta) (runtime.Object, *uint64, error) {
			m := stored.(*member.Member)
			if m.Name == "" {
				m.ObjectMeta = store.NewMeta(name)
			}
			m.Spec = spec
			return m, nil, nil
		}, nil)
}

// announce records where a server is reached now.
func (a *applicant) announce(ctx context.Context) error {
	a.changing.Lock()
	defer a.changing.Unlock()
	ctx = context.WithoutCancel(ctx) // the roster must follow the log, even if the machine hangs up
	if m, err := a.known(ctx, a.Node, a.key); err != nil {
		return err
	} else if m == nil {
		return a.removed()
	}
	for _, other := range a.roster.Load().Servers {
		if other.Name != a.Node && (other.Replica == a.Server.Replica || other.Peer == a.Server.Peer) {
			return apierrors.NewBadRequest(fmt.Sprintf("the server %s has that address or replica already; if it is gone, run `wake node remove %[1]s`", other.Name))
		}
	}
	if err := a.recordSelf(ctx); err != nil {
		return err
	}
	spec := member.Spec{Role: member.Server, Key: a.key, Server: a.Server}
	if err := a.record(a.writing(ctx, "", describe(a.Server)), a.Node, spec); err != nil {
		return err
	}
	return a.updateRoster()
}

// requireRoom refuses a server beyond the most that there can be.
func (s *Service) requireRoom(role member.Role) error {
	if role != member.Server {
		return nil
	}
	all, err := members(s.config.Store)
	others := slices.DeleteFunc(all, func(m *member.Member) bool { return m.Spec.Role != member.Server || m.Name == s.config.Server })
	if len(others)+1 >= member.MaxServers {
		return apierrors.NewBadRequest(fmt.Sprintf("a cluster has at most %d servers; remove one first, or join this machine as an agent", member.MaxServers))
	}
	return err
}

// updateRoster reads the servers from the log. If they have changed, every machine is made to ask for them.
func (s *Service) updateRoster() error {
	all, err := members(s.config.Store)
	if err != nil {
		return err
	}
	roster := report.Roster{Servers: []report.Server{{Name: s.config.Server, Endpoints: s.config.Self.Server}}, Replicated: s.config.Store.Replicated()}
	for _, m := range all {
		if m.Name != s.config.Server && m.Spec.Server != (member.Endpoints{}) {
			roster.Servers = append(roster.Servers, report.Server{Name: m.Name, Endpoints: m.Spec.Server})
		}
	}
	if old := s.roster.Swap(&roster); old != nil && slices.Equal(old.Servers, roster.Servers) {
		return nil
	}
	s.config.Broker.ExpelNodes()
	return s.config.Record(roster)
}
