package client

import (
	"context"
	"net/http"

	"wake/schemas/report"
)

// Blame says who last changed each field of KIND/NAME.
func (c *Client) Blame(ctx context.Context, target string) (*report.Blame, error) {
	query, err := c.Object(target)
	if err != nil {
		return nil, err
	}
	blame := &report.Blame{}
	return blame, c.decode(ctx, http.MethodGet, report.BlameRoute, query, nil, blame)
}
