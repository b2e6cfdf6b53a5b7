// Package client is what Wake's own commands use to talk to a cluster: through the API, with kubectl's connection flags.
package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Client is a connection to one cluster.
type Client struct {
	// Warn, if set, gets each warning that comes with an answer.
	Warn func(text string)

	flags  genericclioptions.RESTClientGetter
	http   *http.Client
	server *url.URL
}

// New connects as kubectl would with those flags.
func New(flags genericclioptions.RESTClientGetter) (*Client, error) {
	config, err := flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || (err == nil && config.Host == clientcmd.ClusterDefaults.Server) {
		if raw, _ := flags.ToRawKubeConfigLoader().RawConfig(); len(raw.Clusters) > 0 {
			return nil, errors.New("the kubeconfig's context leads to no server; check current-context and the names of its clusters, or pass --context")
		}
		return nil, errors.New("found no kubeconfig; start a cluster with `wake up`, or pass --kubeconfig")
	}
	if err != nil {
		return nil, err
	}
	c := &Client{flags: flags}
	if c.server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	c.http, err = rest.HTTPClientFor(config)
	return c, err
}

// do sends a request, and turns an answer other than 200 into an error.
func (c *Client) do(ctx context.Context, method, path string, query url.Values, body io.Reader) (io.ReadCloser, error) {
	target := c.server.JoinPath(path)
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), body)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the cluster; is `wake up` running? %w", err)
	}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"]) // a malformed one is left out
	for i := 0; i < len(warnings) && c.Warn != nil; i++ {
		c.Warn(warnings[i].Text)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status line will do without it
	var status metav1.Status
	if json.Unmarshal(text, &status) == nil && status.Message != "" {
		return nil, &apierrors.StatusError{ErrStatus: status}
	}
	return nil, fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(text)))
}

// decode sends a request and reads its answer as JSON.
func (c *Client) decode(ctx context.Context, method, path string, query url.Values, body io.Reader, into any) error {
	answer, err := c.do(ctx, method, path, query, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	return json.NewDecoder(answer).Decode(into)
}

// post sends one JSON document and reads another.
func post[Answer any](ctx context.Context, c *Client, path string, request any) (*Answer, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	answer := new(Answer)
	return answer, c.decode(ctx, http.MethodPost, path, nil, bytes.NewReader(body), answer)
}

// lines gets a path and passes each line of its answer to use, with its newline.
func (c *Client) lines(ctx context.Context, path string, query url.Values, use func(line []byte) error) error {
	answer, err := c.do(ctx, http.MethodGet, path, query, nil)
	if err != nil {
		return err
	}
	defer answer.Close()
	for lines := bufio.NewReaderSize(answer, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && len(line) == 0:
			return nil
		case err != nil:
			return fmt.Errorf("the answer broke off: %w", err)
		}
		if err := use(line); err != nil {
			return err
		}
	}
}
