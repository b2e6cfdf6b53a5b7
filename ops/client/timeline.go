package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"wake/schemas/event"
	"wake/schemas/report"
)

// Conditions gives how one object fared between two times, as finely as a timeline tells it.
func (c *Client) Conditions(ctx context.Context, s event.Subject, from, to time.Time) ([]report.Span, error) {
	query := url.Values{
		"resource": {s.Resource}, "namespace": {s.Namespace}, "name": {s.Name}, "columns": {"1000"},
		"from": {from.Format(time.RFC3339Nano)}, "to": {to.Format(time.RFC3339Nano)},
	}
	var timeline report.Timeline
	if err := c.decode(ctx, http.MethodGet, report.TimelineRoute, query, nil, &timeline); err != nil || len(timeline.Lanes) == 0 {
		return nil, err
	}
	return timeline.Lanes[0].Spans, nil
}
