package membership

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"wake/events"
	"wake/events/peers"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/member"
	"wake/schemas/report"
)

// examinePatience is how long a replica may take to reach the head and still count.
const examinePatience = time.Second

func (s *Service) status(r *http.Request, c *caller.Caller) (*report.Status, error) {
	if err := c.Require(r.Context(), caller.Right{Verb: "list", Subject: member.Members.Subject("", "")}); err != nil {
		return nil, err
	}
	if err := caller.ParamsOf(r).Done(); err != nil {
		return nil, err
	}
	all, err := members(s.config.Store)
	if err != nil {
		return nil, err
	}
	head := s.config.Store.Projection().Cursor()
	status := &report.Status{Leader: s.config.Server, Head: head.Seq}
	if s.config.Store.Replicated() {
		status.Members, err = s.examine(r.Context(), s.roster.Load().Servers, head)
	} else {
		status.Members, err = s.examineSelf(r.Context())
	}
	if err != nil {
		return nil, err
	}
	status.Replicas = replicasAmong(status.Members)

	examined := status.Members
	for _, joined := range all {
		if !slices.ContainsFunc(examined, func(m report.Member) bool { return m.Name == joined.Name }) {
			status.Members = append(status.Members, s.linked(joined))
		}
	}
	slices.SortFunc(status.Members, func(a, b report.Member) int { return cmp.Or(cmp.Compare(b.Role, a.Role), cmp.Compare(a.Name, b.Name)) })
	return status, nil
}

// linked describes a machine that holds no part of the log.
func (s *Service) linked(joined *member.Member) report.Member {
	m := report.Member{Name: joined.Name, Role: joined.Spec.Role}
	m.Connected, m.Lag = s.config.Standing(m.Name)
	switch {
	case m.Role != member.Server:
	case joined.Spec.Server == member.Endpoints{}:
		m.Problem = "it has joined, but has not started"
	case !s.roster.Load().Growing():
		m.Problem = "it stands by until a third server joins"
	default:
		m.Problem = "the log is being copied to it; if that does not end, the leader's output says why"
	}
	return m
}

// examineSelf is for a lone server, which has no lag, since its commits wait for its projection.
func (s *Service) examineSelf(ctx context.Context) ([]report.Member, error) {
	disk, err := store.Disk(s.config.Dir)
	m := report.Member{Name: s.config.Server, Role: member.Server, Connected: true, Lag: new(uint64), Disk: disk}
	if problem := s.config.Store.Log().CheckCount(ctx); problem != nil {
		m.Problem = problem.Error()
	}
	return []report.Member{m}, err
}

// examine has each server look at its own replica.
func (s *Service) examine(ctx context.Context, servers []report.Server, head events.Cursor) ([]report.Member, error) {
	conn, err := s.config.Broker.ConnectLog()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	examined := make([]report.Member, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() {
			standing, err := peers.Ask[report.Progress](ctx, conn, server.Replica, peers.Question{Head: head, Patience: examinePatience})
			m := report.Member{Name: server.Name, Role: member.Server, Connected: err == nil, Disk: standing.Progress.Disk, Problem: standing.Problem}
			if err != nil {
				m.Problem = "it does not answer"
			} else if standing.Progress.Folded != nil {
				m.Lag = new(uint64(head.Seq - min(*standing.Progress.Folded, head.Seq)))
			}
			examined[i] = m
		})
	}
	asking.Wait()
	return examined, nil
}

func replicasAmong(examined []report.Member) (count int) {
	for _, m := range examined {
		if m.Problem == "" {
			count++
		}
	}
	return count
}
