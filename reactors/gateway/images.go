package gateway

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// ImagesRoute is where Images is mounted.
const ImagesRoute = "/wake/v1/images"

// Images answers POST ImagesRoute?node=NAME by passing the body, an image archive, to that node's agent.
// Whoever can replace a node's images controls its pods, so this takes the right to create nodes/proxy.
func (g *Gateway) Images(rbac authorizer.Authorizer) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		node := r.URL.Query().Get("node")
		if err := mayImport(r, rbac, node); err != nil {
			refuse(w, err)
			return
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
				refuse(w, apierrors.NewServiceUnavailable(err.Error()))
			},
		}
		proxy.ServeHTTP(w, r)
	})
}

func mayImport(r *http.Request, rbac authorizer.Authorizer, node string) error {
	user, ok := request.UserFrom(r.Context())
	if !ok || r.Method != http.MethodPost || node == "" {
		return apierrors.NewBadRequest("POST an image archive to " + ImagesRoute + "?node=NAME")
	}
	decision, _, _ := rbac.Authorize(r.Context(), authorizer.AttributesRecord{ // an error comes with no permission
		User: user, Verb: "create", ResourceRequest: true, Resource: "nodes", Subresource: "proxy", Name: node,
	})
	if decision != authorizer.DecisionAllow {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "nodes"}, node, fmt.Errorf("user %q cannot create resource \"nodes/proxy\"", user.GetName()))
	}
	return nil
}

func refuse(w http.ResponseWriter, err error) {
	status := responsewriters.ErrorToAPIStatus(err)
	responsewriters.WriteRawJSON(int(status.Code), status, w)
}
