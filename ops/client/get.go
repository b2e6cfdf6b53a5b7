package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// Get gives the answer at a path as the server sends it. The server's refusal is a StatusError.
func (c *Client) Get(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	return c.do(ctx, http.MethodGet, path, query, nil)
}
