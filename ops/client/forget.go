package client

import (
	"context"
	"net/http"
	"strconv"

	"wake/schemas/report"
)

// Forget destroys the keys of the past versions of secret/NAME, or with dryRun tells which those are.
func (c *Client) Forget(ctx context.Context, target string, dryRun bool) (*report.Forgetting, error) {
	query, err := c.Object(target)
	if err != nil {
		return nil, err
	}
	query.Set("dryRun", strconv.FormatBool(dryRun))
	f := &report.Forgetting{}
	return f, c.decode(ctx, http.MethodPost, report.ForgetRoute, query, nil, f)
}
