package client

import (
	"context"
	"net/http"
	"strconv"

	"wake/schemas/report"
)

// RestoreQuery is the flags of `wake restore`.
type RestoreQuery struct {
	Target, To         string
	WithConfig, DryRun bool
}

// Restore brings an object, or a namespace's, back as it was.
func (c *Client) Restore(ctx context.Context, q RestoreQuery) (*report.Restoration, error) {
	query, err := c.Object(q.Target)
	if err != nil {
		return nil, err
	}
	query.Set("to", q.To)
	query.Set("withConfig", strconv.FormatBool(q.WithConfig))
	query.Set("dryRun", strconv.FormatBool(q.DryRun))
	restoration := &report.Restoration{}
	return restoration, c.decode(ctx, http.MethodPost, report.RestoreRoute, query, nil, restoration)
}
