package client

import (
	"context"
	"net/http"
	"strconv"

	"wake/schemas/report"
)

// Why explains KIND/NAME, with at most that many of a pod's latest restarts.
func (c *Client) Why(ctx context.Context, target string, restarts int) (*report.Why, error) {
	return c.WhyWith(ctx, WhyQuery{Target: target, Restarts: restarts})
}

// WhyQuery is a question to Why.
type WhyQuery struct {
	Target   string
	Restarts int
	// At is a past moment, and From a pod that calls the target. Either may be empty.
	At, From string
}

// WhyWith is Why, for a past moment or one caller.
func (c *Client) WhyWith(ctx context.Context, q WhyQuery) (*report.Why, error) {
	query, err := c.Object(q.Target)
	if err != nil {
		return nil, err
	}
	query.Set("restarts", strconv.Itoa(q.Restarts))
	for name, value := range map[string]string{"at": q.At, "from": q.From} {
		if value != "" { // so that an older server can answer the rest
			query.Set(name, value)
		}
	}
	answer := &report.Why{}
	return answer, c.decode(ctx, http.MethodGet, report.WhyRoute, query, nil, answer)
}
