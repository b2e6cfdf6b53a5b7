package history

import (
	"errors"
	"net/http"
	"time"

	"wake/projections/rollout"
	"wake/reactors/apiserver/caller"
	"wake/schemas/event"
	"wake/schemas/report"
)

// rollouts answers with every rollout of a workload, as JSON Lines.
func (s *Service) rollouts(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
	p := caller.ParamsOf(r)
	workload, err := s.workload(r, c, p, p.Object(s.Catalog))
	if err != nil {
		return err
	}
	s.kept(w, 0)
	return caller.Lines(w, r, func(out *caller.Stream) error {
		for each, err := range workload.All() {
			if err == nil {
				err = out.Encode(each.Rollout)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// replay answers with the story of one rollout.
func (s *Service) replay(r *http.Request, c *caller.Caller) (*report.Replay, error) {
	chosen, err := s.rollout(r, c)
	if err != nil {
		return nil, err
	}
	return chosen.Replay(r.Context(), time.Now())
}

// replayEvents answers with the events of one rollout, as JSON Lines.
func (s *Service) replayEvents(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
	chosen, err := s.rollout(r, c)
	if err != nil {
		return err
	}
	return caller.Lines(w, r, func(out *caller.Stream) error {
		for logged, err := range chosen.Events(r.Context()) {
			if err == nil {
				err = out.Line(logged.Body)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) workload(r *http.Request, c *caller.Caller, p *caller.Params, subject event.Subject) (*rollout.Workload, error) {
	if err := s.requireObject(r.Context(), c, p, subject); err != nil {
		return nil, err
	}
	return rollout.Open(s.Projection, subject, readable(r.Context(), c))
}

// rollout finds the one that a request's parameters choose.
func (s *Service) rollout(r *http.Request, c *caller.Caller) (*rollout.Rollout, error) {
	p := caller.ParamsOf(r)
	subject, revision, request := p.Object(s.Catalog), p.Int("revision", 0), p.Seq("request")
	if revision < 0 {
		p.Check("revision", errors.New("revisions count from 1"))
	} else if revision != 0 && request != 0 {
		p.Check("revision", errors.New("a request names a rollout already"))
	}
	workload, err := s.workload(r, c, p, subject)
	if err != nil {
		return nil, err
	}
	return workload.Find(rollout.Choice{Revision: uint64(revision), Request: request})
}
