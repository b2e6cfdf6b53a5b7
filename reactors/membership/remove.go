package membership

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"

	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

// remove revokes a machine, and only then deletes its Node, which a connected agent would register again.
// If it is cut short, asking again finishes it.
func (s *Service) remove(r *http.Request, c *caller.Caller) (*report.Removal, error) {
	p := caller.ParamsOf(r)
	name := p.String("name")
	if problems := member.NameProblems(name); len(problems) > 0 {
		p.Check("name", errors.New(problems[0]))
	}
	if err := p.Done(); err != nil {
		return nil, err
	}
	for _, subject := range []event.Subject{member.Members.Subject("", name), core.Nodes.Subject("", name)} {
		if err := c.Require(r.Context(), caller.Right{Verb: "delete", Subject: subject}); err != nil {
			return nil, err
		}
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.requireSpare(r.Context(), name); err != nil {
		return nil, err
	}

	// A client that hangs up must not leave a revoked machine connected.
	ctx := store.Doing(context.WithoutCancel(r.Context()), "delete", fmt.Sprintf("machine %s was removed from the cluster", name))
	removal := &report.Removal{Name: name}
	var err error
	if removal.Revoked, err = s.revoke(ctx, name); err != nil {
		return nil, err
	}
	s.config.Broker.ExpelNode(name)
	if err := s.updateRoster(); err != nil {
		return nil, err
	}
	if removal.NodeDeleted, err = s.deleteNode(ctx, name); err == nil && removal.Revoked+removal.NodeDeleted == 0 {
		err = apierrors.NewNotFound(member.Members.GVR().GroupResource(), name)
	}
	return removal, err
}

// requireSpare refuses to remove a server that the cluster cannot do without.
func (s *Service) requireSpare(ctx context.Context, name string) error {
	refuse := func(format string, args ...any) error { return apierrors.NewBadRequest(fmt.Sprintf(format, args...)) }
	servers := s.roster.Load().Servers
	rest := slices.DeleteFunc(slices.Clone(servers), func(server report.Server) bool { return server.Name == name })
	switch {
	case name == s.config.Server && !s.config.Store.Replicated():
		return refuse("%s is the only server that holds the log, and cannot be removed", name)
	case len(rest) == len(servers) || !s.config.Store.Replicated():
		return nil
	case len(rest) < 2:
		return refuse("a replicated log keeps at least two servers; join another before removing %s, or go back to one with `wake backup` and `wake up --restore`", name)
	case name == s.config.Server:
		return refuse("%s leads the cluster; stop it, so that another takes over, and then remove it", name)
	}
	// It may stop before JetStream has dismissed it, or one that was removed just before, so those count too.
	voters, votersErr := s.config.Voters()
	examined, err := s.examine(ctx, rest, s.config.Store.Projection().Cursor())
	if err := errors.Join(votersErr, err); err != nil {
		return apierrors.NewServiceUnavailable(fmt.Sprintf("cannot tell whether the cluster can do without %s; try again: %v", name, err))
	}
	if sound, of := replicasAmong(examined), max(len(voters), len(servers)); 2*sound <= of {
		return refuse("without %s, only %d of %d servers would hold the log, which is no majority; see `wake status`", name, sound, of)
	}
	return nil
}

func (s *Service) revoke(ctx context.Context, name string) (event.Seq, error) {
	members := member.Members.Kind
	return s.config.Store.Transact(ctx, func(ctx context.Context) error {
		err := s.config.Store.For(members).Delete(ctx, keyOf(members, name), nil, nil, rest.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
		if storage.IsNotFound(err) {
			return nil
		}
		return err
	})
}

func (s *Service) deleteNode(ctx context.Context, name string) (event.Seq, error) {
	return s.config.Store.Transact(ctx, func(ctx context.Context) error {
		node, err := get(ctx, s.config.Store, core.Nodes, name)
		if node == nil {
			return err
		}
		return s.config.Registry.Apply(ctx, loop.Delete(core.Nodes.Kind, node))
	})
}
