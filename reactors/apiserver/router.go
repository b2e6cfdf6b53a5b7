package apiserver

import (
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

	"wake/reactors/apiserver/discovery"
	"wake/reactors/apiserver/openapi"
	"wake/reactors/apiserver/quantities"
	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/scheme"
)

// api is every route of Kubernetes. It trusts that the request has been authorized.
type api struct {
	scheme     *scheme.Scheme
	quantities quantities.Screen
	endpoints  map[route]*endpoint
	// documents are the paths that name no resource.
	documents map[string]http.Handler
}

// definitions are not served, but kubectl lists them whenever a manifest has a kind that it does not know.
// If that fails, it reports the failure instead of naming the kind.
var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

type route struct {
	resource    schema.GroupVersionResource
	subresource string
}

func (s *Server) newAPI() (_ *api, err error) {
	a := &api{scheme: s.scheme, quantities: quantities.NewScreen(s.scheme.Scheme), endpoints: map[route]*endpoint{}}
	served, equivalents := resources.Served(s.config.Catalog), runtime.NewEquivalentResourceRegistry()
	for _, r := range served {
		equivalents.RegisterKindFor(r.GVR, r.Subresource, r.GVK)
		if a.endpoints[route{r.GVR, r.Subresource}], err = s.newEndpoint(r, s.collection(r.Stored), s.scheme, equivalents); err != nil {
			return nil, fmt.Errorf("serving %s: %w", r.Name(), err)
		}
	}
	return a, s.addDocuments(a, served)
}

func (s *Server) addDocuments(a *api, served []resources.Resource) (err error) {
	if a.documents, err = discovery.Routes(served, s.config.Address); err != nil {
		return err
	}
	schemas, err := openapi.Routes()
	if err != nil {
		return err
	}
	maps.Copy(a.documents, schemas)
	maps.Copy(a.documents, healthRoutes(s.config.Ready))
	if s.config.Metrics != nil {
		a.documents["/metrics"] = s.config.Metrics
	}
	a.documents["/version"] = jsonDocument(versionInfo(s.config.Version))
	a.documents[""] = jsonDocument(metav1.RootPaths{Paths: slices.Sorted(maps.Keys(a.documents))})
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
		document, ok := a.documents[strings.TrimSuffix(info.Path, "/")]
		if !ok {
			return nil, refuse(r, http.StatusNotFound)
		}
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			return nil, refuse(r, http.StatusMethodNotAllowed)
		}
		return document, nil
	}
	resource := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	if resource == definitions && info.Verb == resources.List {
		return jsonDocument(metav1.List{
			TypeMeta: metav1.TypeMeta{APIVersion: definitions.GroupVersion().String(), Kind: "CustomResourceDefinitionList"},
			Items:    []runtime.RawExtension{},
		}), nil
	}
	e, ok := a.endpoints[route{resource, info.Subresource}]
	if !ok || !e.locates(info) {
		return nil, refuse(r, http.StatusNotFound)
	}
	if !e.accepts(info) {
		return nil, refuse(r, http.StatusMethodNotAllowed)
	}
	if r.ContentLength != 0 && (info.Verb == resources.Create || info.Verb == resources.Update || info.Verb == resources.Patch) {
		if err := a.screen(r, e.GVK, info.Name); err != nil {
			return nil, err
		}
	}
	return e.handlers[info.Verb](), nil
}

// refuse is the standard error for a status code.
func refuse(r *http.Request, code int) error {
	return apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "", 0, false)
}

func (a *api) fail(w http.ResponseWriter, r *http.Request, err error) {
	responsewriters.ErrorNegotiated(err, a.scheme.Codecs, metav1.Unversioned, w, r)
}
