package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"wake/schemas/event"
	"wake/schemas/report"
)

// RolloutQuery chooses a rollout of KIND/NAME: by its revision, by its request, or else the latest.
type RolloutQuery struct {
	Target   string
	Revision int
	Request  event.Seq
}

func (c *Client) rollout(q RolloutQuery) (url.Values, error) {
	query, err := c.Object(q.Target)
	if err != nil {
		return nil, err
	}
	query.Set("revision", strconv.Itoa(q.Revision))
	query.Set("request", q.Request.String())
	return query, nil
}

// Rollouts lists those of KIND/NAME, oldest first.
func (c *Client) Rollouts(ctx context.Context, target string) (all []report.Rollout, err error) {
	query, err := c.Object(target)
	if err != nil {
		return nil, err
	}
	err = c.lines(ctx, report.RolloutsRoute, query, decoding(func(r report.Rollout) error {
		all = append(all, r)
		return nil
	}))
	return all, err
}

// Replay gives the story of one rollout.
func (c *Client) Replay(ctx context.Context, q RolloutQuery) (*report.Replay, error) {
	query, err := c.rollout(q)
	if err != nil {
		return nil, err
	}
	replay := &report.Replay{}
	return replay, c.decode(ctx, http.MethodGet, report.ReplayRoute, query, nil, replay)
}

// ReplayEvents passes a rollout's request, and then each event that it led to, to use, as the line that the log holds.
func (c *Client) ReplayEvents(ctx context.Context, q RolloutQuery, use func(line []byte) error) error {
	query, err := c.rollout(q)
	if err != nil {
		return err
	}
	return c.lines(ctx, report.ReplayEventsRoute, query, use)
}

// CheckRollout has the server make a rollout's decisions again, and passes each verdict to use.
func (c *Client) CheckRollout(ctx context.Context, q RolloutQuery, use func(report.Verdict) error) error {
	query, err := c.rollout(q)
	if err != nil {
		return err
	}
	return c.lines(ctx, report.CheckRoute, query, decoding(use))
}

// CheckLog is CheckRollout for every decision after a moment or, given "", on the whole log.
func (c *Client) CheckLog(ctx context.Context, since string, use func(report.Verdict) error) error {
	return c.lines(ctx, report.CheckRoute, url.Values{"since": {since}}, decoding(use))
}

// decoding makes a user of values one of lines.
func decoding[T any](use func(T) error) func(line []byte) error {
	return func(line []byte) error {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			return err
		}
		return use(value)
	}
}
