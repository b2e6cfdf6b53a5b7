package client

import (
	"context"
	"net/http"

	"wake/schemas/report"
)

// Status tells how the cluster's machines stand.
func (c *Client) Status(ctx context.Context) (*report.Status, error) {
	status := &report.Status{}
	return status, c.decode(ctx, http.MethodGet, report.StatusRoute, nil, nil, status)
}
