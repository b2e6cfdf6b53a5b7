package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"

	"wake/events"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Verify has the server check its log and projections and, given an earlier head's hash, that the log extends that.
func (c *Client) Verify(ctx context.Context, earlier *event.Hash, progress func(done, of event.Seq)) (*report.Verification, error) {
	query := url.Values{}
	if earlier != nil {
		query.Set("extends", earlier.String())
	}
	var step report.VerifyStep
	err := c.lines(ctx, report.VerifyRoute, query, func(line []byte) error {
		err := json.Unmarshal(line, &step)
		progress(step.Done, step.Of)
		return err
	})
	if err == nil && step.Result == nil {
		err = errors.New("the server gave no result")
	}
	return step.Result, err
}

// VerifyExport checks an export, with no cluster.
func VerifyExport(file io.Reader, earlier *event.Hash, progress func(done event.Seq)) *report.Verification {
	result := &report.Verification{}
	result.Conclude(events.ReadExport(file, func(m *events.Message) {
		result.Pass(&m.Event, m.Hash, earlier)
		progress(m.ID)
	}), earlier)
	return result
}

// Export passes the lines of an export to use: the events after since and up to until, either of which may be empty.
func (c *Client) Export(ctx context.Context, since, until string, use func(line []byte) error) error {
	return c.lines(ctx, report.ExportRoute, url.Values{"since": {since}, "until": {until}}, use)
}
