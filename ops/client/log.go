package client

import (
	"context"
	"strconv"

	"wake/schemas/report"
)

// LogQuery selects events, in the words of the command line.
type LogQuery struct {
	// Target is as for Scope.
	Target        string
	AllNamespaces bool
	Types, Actors []string
	Root, Since   string
	Tail          int // negative for all
	Follow        bool
}

// Log passes each selected event to use, as the line of JSON that the log holds.
func (c *Client) Log(ctx context.Context, q LogQuery, use func(line []byte) error) error {
	_, explicit, err := c.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return err
	}
	// What a root led to is in no one namespace.
	query, err := c.Scope(q.Target, q.AllNamespaces || (q.Root != "" && q.Target == "" && !explicit))
	if err != nil {
		return err
	}
	query["type"], query["actor"] = q.Types, q.Actors
	query.Set("root", q.Root)
	query.Set("since", q.Since)
	query.Set("tail", strconv.Itoa(q.Tail))
	query.Set("follow", strconv.FormatBool(q.Follow))
	if err = c.lines(ctx, report.EventsRoute, query, use); q.Follow && ctx.Err() != nil {
		return nil
	}
	return err
}
