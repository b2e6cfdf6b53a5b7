package apiserver

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/lru"

	"wake/reactors/apiserver/quantities"
	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/scheme"
)

// api is every route of Kubernetes. It trusts that the request has been authorized.
type api struct {
	scheme         *scheme.Scheme
	quantities     quantities.Screen
	endpoints      map[route]*endpoint
	documents      *documents
	customEndpoint func(context.Context, *request.RequestInfo) (*endpoint, error)
}

type route struct {
	resource    schema.GroupVersionResource
	subresource string
}

func (s *Server) newAPI() (_ *api, err error) {
	a := &api{scheme: s.scheme, quantities: quantities.NewScreen(s.scheme.Scheme), endpoints: map[route]*endpoint{}, customEndpoint: s.customEndpoint}
	served, equivalents := resources.Served(s.config.Catalog), runtime.NewEquivalentResourceRegistry()
	if s.config.Meters != nil {
		served = append(served, resources.Usage()...)
	}
	for _, r := range served {
		equivalents.RegisterKindFor(r.GVR, r.Subresource, r.GVK)
		if a.endpoints[route{r.GVR, r.Subresource}], err = s.newEndpoint(r, s.collection(r.Stored), s.scheme, equivalents); err != nil {
			return nil, fmt.Errorf("serving %s: %w", r.Name(), err)
		}
	}
	return a, s.addDocuments(a, served)
}

func (s *Server) addDocuments(a *api, served []resources.Resource) error {
	a.documents = &documents{builtin: served, address: s.config.Address, custom: s.custom, editions: lru.New(rememberedEditions)}
	fixed, err := a.documents.edit(nil)
	if err != nil {
		return err
	}
	maps.Copy(fixed, healthRoutes(s.config.Ready))
	if s.config.Metrics != nil {
		fixed["/metrics"] = s.config.Metrics
	}
	fixed["/version"] = jsonDocument(versionInfo(s.config.Version))
	fixed[""] = jsonDocument(metav1.RootPaths{Paths: slices.Sorted(maps.Keys(fixed))})
	a.documents.fixed = fixed
	return nil
}

func jsonDocument(document any) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { responsewriters.WriteRawJSON(http.StatusOK, document, w) })
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler, err := a.route(r)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	handler.ServeHTTP(w, r)
}

// route goes by the same RequestInfo as the authorizer did, so what is done is what was allowed.
func (a *api) route(r *http.Request) (http.Handler, error) {
	info, _ := request.RequestInfoFrom(r.Context())
	if !info.IsResourceRequest {
		document, err := a.documents.find(r.Context(), strings.TrimSuffix(info.Path, "/"))
		if err != nil {
			return nil, err
		} else if document == nil {
			return nil, refuse(r, http.StatusNotFound)
		}
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			return nil, refuse(r, http.StatusMethodNotAllowed)
		}
		return document, nil
	}
	resource := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	e, ok := a.endpoints[route{resource, info.Subresource}]
	if !ok {
		var err error
		if e, err = a.customEndpoint(r.Context(), info); err != nil {
			return nil, err
		}
	}
	if e == nil || !e.locates(info) {
		return nil, refuse(r, http.StatusNotFound)
	}
	if !e.accepts(info) {
		return nil, refuse(r, http.StatusMethodNotAllowed)
	}
	if r.ContentLength != 0 && hasBody(info.Verb) {
		if err := a.screen(r, e.GVK, info.Name); err != nil {
			return nil, err
		}
	}
	return e.handlers[info.Verb](), nil
}

// hasBody reports whether a request with that verb brings an object or a patch.
func hasBody(verb string) bool {
	return verb == resources.Create || verb == resources.Update || verb == resources.Patch
}

// refuse is the standard error for a status code.
func refuse(r *http.Request, code int) error {
	return apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "", 0, false)
}

func (a *api) fail(w http.ResponseWriter, r *http.Request, err error) {
	responsewriters.ErrorNegotiated(err, a.scheme.Codecs, metav1.Unversioned, w, r)
}
