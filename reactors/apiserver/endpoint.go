package apiserver

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"wake/reactors/apiserver/registry"
	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/reviews"
	"wake/reactors/apiserver/scheme"
	"wake/reactors/apiserver/stack"
	"wake/reactors/apiserver/streams"
	"wake/reactors/apiserver/usage"
	"wake/schemas/core"
)

// shortestWatch is how long a watch that names no timeout lasts at least. It lasts at most twice as long.
const shortestWatch = 30 * time.Minute

var patchTypes = []string{
	string(types.JSONPatchType), string(types.MergePatchType), string(types.StrategicMergePatchType), string(types.ApplyYAMLPatchType),
}

// endpoint is a resource with a handler for each of its verbs.
type endpoint struct {
	resources.Resource
	handlers map[string]handlerMaker
}

// handlerMaker makes a handler for one request. Kubernetes' handlers wrap their admission anew each time that they
// are called, so one that is kept gets ever slower, and races with itself.
type handlerMaker func() http.HandlerFunc

func (s *Server) newEndpoint(r resources.Resource, collection *registry.Collection, types *scheme.Scheme, equivalents runtime.EquivalentResourceMapper) (*endpoint, error) {
	empty, err := types.New(r.GVK)
	if err != nil {
		return nil, err
	}
	empty.GetObjectKind().SetGroupVersionKind(r.GVK)
	storage := s.storage(r, collection, empty)
	scope := s.newScope(r, storage)
	scope.EquivalentResourceMapper = equivalents
	if scope.FieldManager, err = types.FieldManager(r); err != nil {
		return nil, err
	}
	e := &endpoint{r, handlersFor(storage, scope, s.admission)}
	for _, verb := range r.Verbs {
		if e.handlers[verb] == nil {
			return nil, fmt.Errorf("%T cannot %s", storage, verb)
		}
	}
	return e, nil
}

// newScope tells the handlers about a resource whose objects are of a built-in type.
func (s *Server) newScope(r resources.Resource, storage any) *handlers.RequestScope {
	types := s.scheme
	scope := &handlers.RequestScope{
		Namer:    handlers.ContextBasedNaming{Namer: meta.NewAccessor(), ClusterScoped: !r.Namespaced},
		Resource: r.GVR, Subresource: r.Subresource, Kind: r.GVK,
		HubGroupVersion: r.Hub(), MetaGroupVersion: metav1.SchemeGroupVersion,

		Serializer: types.Codecs, ParameterCodec: streams.Parameters{},
		Creater: roomyCreater{types}, Convertor: types, Defaulter: types, Typer: types,
		UnsafeConvertor: runtime.UnsafeObjectConvertor(types.Scheme),

		Authorizer: s.policy, MaxRequestBodyBytes: maxBodyBytes,
	}
	scope.TableConvertor, _ = storage.(rest.TableConvertor)
	return scope
}

// roomyCreater is the first thing that the handler of a creation calls on the goroutine which it starts for the work.
type roomyCreater struct{ runtime.ObjectCreater }

func (c roomyCreater) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	stack.Reserve()
	return c.ObjectCreater.New(gvk)
}

// storage is what stands behind a resource: something with some of package rest's interfaces.
func (s *Server) storage(r resources.Resource, collection *registry.Collection, empty runtime.Object) any {
	switch agents := (streams.Agents{Pods: collection, Dial: s.config.DialNode}); r.Subresource {
	case resources.Status:
		return collection.Status()
	case resources.Scale:
		return collection.Scales()
	case resources.Finalize:
		return collection.Finalizers()
	case resources.Ephemeral:
		return collection.EphemeralContainers()
	case resources.Binding:
		return collection.Bindings()
	case resources.Eviction:
		return collection.Evictions()
	case resources.Token:
		return s.tokens
	case resources.Log:
		return streams.Logs{Agents: agents}
	case resources.Exec, resources.Attach, resources.PortForward:
		return streams.Sessions{Agents: agents, Options: empty}
	}
	switch {
	case r.GVR.Group == metrics.GroupName && r.Namespaced:
		return usage.Pods(s.config.Store.View, s.config.Meters)
	case r.GVR.Group == metrics.GroupName:
		return usage.Nodes(s.config.Store.View, s.config.Meters)
	case r.Stored == nil:
		return reviews.Reviewer{Empty: empty, Policy: s.policy, Tokens: s.bearers}
	case r.HoldsStored():
		return collection
	case r.Stored == core.Events.Kind:
		return collection.GroupEvents()
	default:
		return collection.Bindings().ByBody()
	}
}

// handlersFor gives a handler for every verb that storage has the methods for.
func handlersFor(storage any, scope *handlers.RequestScope, admit admission.Interface) map[string]handlerMaker {
	all := map[string]handlerMaker{}
	switch s := storage.(type) {
	case rest.Getter:
		all[resources.Get] = func() http.HandlerFunc { return handlers.GetResource(s, scope) }
	case rest.GetterWithOptions:
		all[resources.Get] = func() http.HandlerFunc { return handlers.GetResourceWithOptions(s, scope, true) }
	}
	switch s := storage.(type) {
	case rest.Creater:
		all[resources.Create] = func() http.HandlerFunc { return handlers.CreateResource(s, scope, admit) }
	case rest.NamedCreater:
		all[resources.Create] = func() http.HandlerFunc { return handlers.CreateNamedResource(s, scope, admit) }
	case rest.Connecter:
		all[resources.Create] = func() http.HandlerFunc { return handlers.ConnectResource(s, scope, admit, "", true) }
		all[resources.Get] = all[resources.Create]
	}
	if s, ok := storage.(rest.Patcher); ok {
		all[resources.Update] = func() http.HandlerFunc { return handlers.UpdateResource(s, scope, admit) }
		all[resources.Patch] = func() http.HandlerFunc { return handlers.PatchResource(s, scope, admit, patchTypes) }
	}
	if s, ok := storage.(rest.Lister); ok {
		all[resources.List] = func() http.HandlerFunc { return handlers.ListResource(s, nil, scope, false, 0) }
	}
	if s, ok := storage.(collectionStorage); ok {
		all[resources.Watch] = func() http.HandlerFunc { return handlers.ListResource(s, s, scope, true, shortestWatch) }
		all[resources.Delete] = func() http.HandlerFunc { return handlers.DeleteResource(s, true, scope, admit) }
		all[resources.DeleteCollection] = func() http.HandlerFunc { return handlers.DeleteCollection(s, true, scope, admit) }
	}
	return all
}

type collectionStorage interface {
	rest.Lister
	rest.Watcher
	rest.GracefulDeleter
	rest.CollectionDeleter
}

// locates reports whether a path has this resource's shape. In particular it has a namespace only if the resource
// does: otherwise a RoleBinding could grant rights over the whole cluster.
func (e *endpoint) locates(info *request.RequestInfo) bool {
	named := len(info.Parts) > 1
	switch {
	case len(info.Parts) > 3 || slices.Contains(info.Parts, ""):
		return false
	case e.Namespaced:
		return info.Namespace != "" || !named
	case e.Stored == core.Namespaces.Kind && named:
		return info.Namespace == info.Name
	default:
		return info.Namespace == ""
	}
}

// accepts reports whether the verb can be done at that path.
func (e *endpoint) accepts(info *request.RequestInfo) bool {
	switch {
	case !e.Supports(info.Verb):
		return false
	case info.Verb == resources.List || info.Verb == resources.Watch:
		return true
	case e.Namespaced && info.Namespace == "":
		return false
	case info.Verb == resources.DeleteCollection || info.Verb == resources.Create && e.Subresource == "":
		return len(info.Parts) == 1
	default:
		return len(info.Parts) > 1
	}
}
