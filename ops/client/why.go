package client

import (
	"context"
	"net/http"
	"strconv"

	"wake/schemas/report"
)

// Why explains KIND/NAME, with at most that many of a pod's latest restarts.
func (c *Client) Why(ctx context.Context, target string, restarts int) (*report.Why, error) {
	query, err := c.Object(target)
	if err != nil {
		return nil, err
	}
	query.Set("restarts", strconv.Itoa(restarts))
	answer := &report.Why{}
	return answer, c.decode(ctx, http.MethodGet, report.WhyRoute, query, nil, answer)
}
