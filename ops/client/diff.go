package client

import (
	"context"

	"wake/schemas/report"
)

// DiffQuery is what to compare, in the words of the command line.
type DiffQuery struct {
	// From and To are moments. An empty To is now.
	From, To string
	// Target is as for Scope.
	Target        string
	AllNamespaces bool
}

// Diff passes each difference between two moments to use.
func (c *Client) Diff(ctx context.Context, q DiffQuery, use func(report.Difference) error) error {
	query, err := c.Scope(q.Target, q.AllNamespaces)
	if err != nil {
		return err
	}
	query.Set("from", q.From)
	query.Set("to", q.To)
	return c.lines(ctx, report.DiffRoute, query, decoding(use))
}
