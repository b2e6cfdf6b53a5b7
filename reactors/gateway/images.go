package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/reactors/apiserver/caller"
	"wake/schemas/core"
)

// Images answers POST ?node=NAME by passing the body, an image archive, to that node's agent.
// Whoever can replace a node's images controls its pods, so this takes the right to create nodes/proxy.
func (g *Gateway) Images(rbac authorizer.Authorizer) http.Handler {
	return caller.Handler(rbac, http.MethodPost, func(w http.ResponseWriter, r *http.Request, c *caller.Caller) error {
		p := caller.ParamsOf(r)
		node := p.String("node")
		if node == "" {
			p.Check("node", errors.New("it is required"))
		}
		if err := p.Done(); err != nil {
			return err
		}
		if err := c.Require(r.Context(), caller.Right{Verb: "create", Subject: core.Nodes.Subject("", node), Subresource: "proxy"}); err != nil {
			return err
		}
		proxy := httputil.ReverseProxy{
			Rewrite: func(p *httputil.ProxyRequest) {
				p.Out.URL, p.Out.Header = &url.URL{Scheme: "http", Host: "agent", Path: "/images"}, http.Header{}
			},
			Transport: &http.Transport{
				DisableKeepAlives: true,
				DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return g.Dial(ctx, node) },
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				caller.Refuse(w, apierrors.NewServiceUnavailable(err.Error()))
			},
		}
		proxy.ServeHTTP(w, r)
		return nil
	})
}
