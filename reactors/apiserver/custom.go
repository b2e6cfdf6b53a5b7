package apiserver

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"

	"wake/reactors/apiserver/custom"
	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
)

// customPatchTypes lack the strategic merge, which goes by Go types.
var customPatchTypes = []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}

// customEndpoint makes the endpoint for one request, or gives nil if no definition serves its path.
func (s *Server) customEndpoint(ctx context.Context, info *request.RequestInfo) (*endpoint, error) {
	k, err := s.custom.Find(ctx, schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}.String())
	if k == nil {
		return nil, err
	}
	version, err := k.Version(info.APIVersion)
	if version == nil || !version.Served {
		return nil, err
	}
	r, ok := version.Resource(info.Subresource)
	// A plural with a dot in it would spell the definition's name too, and have been authorized as another resource.
	if !ok || r.GVR.Resource != info.Resource {
		return nil, nil
	}
	if version.Deprecation != "" {
		warning.AddWarning(ctx, "", version.Deprecation)
	}
	storage := version.Storage(r)
	scope := s.newScope(r, storage)
	if err := version.Describe(r, scope, hasBody(info.Verb)); err != nil {
		return nil, err
	}
	e := &endpoint{r, handlersFor(storage, scope, s.admission)}
	e.handlers[resources.Patch] = func() http.HandlerFunc {
		return handlers.PatchResource(storage.(rest.Patcher), scope, s.admission, customPatchTypes)
	}
	if _, past := store.PastOf(ctx); !past {
		watch := e.handlers[resources.Watch]
		e.handlers[resources.Watch] = func() http.HandlerFunc { return whileDefined(k, watch()) }
	}
	return e, nil
}

// whileDefined ends a watch when its kind's definition changes, so that its client comes back under the new one.
func whileDefined(k *custom.Kind, watch http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		changed := make(chan struct{})
		go func() {
			defer close(changed)
			k.AwaitChange(ctx)
		}()
		watch(w, r.WithContext(store.EndWatchesOn(ctx, changed)))
		cancel()
		<-changed
	}
}

// CustomVersion finds a version of a custom kind on the writer's store, or gives nil.
func (w *Writer) CustomVersion(ctx context.Context, resource, version string) (*custom.Version, error) {
	k, err := w.custom.Find(ctx, resource)
	if k == nil {
		return nil, err
	}
	return k.Version(version)
}

// applyCustom makes a change in the version that its object has. One that does not look past the metadata can be made
// in any version, and even when the definition is gone.
func (w *Writer) applyCustom(ctx context.Context, who user.Info, c loop.Change) error {
	k, err := w.custom.Find(ctx, c.Kind.Resource())
	if err != nil {
		return err
	}
	if _, plain := c.Object.(*unstructured.Unstructured); !plain && k != nil {
		if c.Object, err = untyped(c, k.StorageVersion()); err != nil {
			return err
		}
	}
	name := c.Object.GetObjectKind().GroupVersionKind().Version
	if c.Verb == loop.VerbDelete || c.Verb == loop.VerbUpdateMetadata {
		if k == nil {
			k = w.custom.Undefined(c.Kind)
		}
		name = k.StorageVersion()
	}
	if k == nil {
		return apierrors.NewBadRequest(fmt.Sprintf("there is no established CustomResourceDefinition %s", c.Kind.Resource()))
	}
	version, err := k.Version(name)
	if err != nil {
		return err
	} else if version == nil {
		return apierrors.NewBadRequest(fmt.Sprintf("the CustomResourceDefinition %s has no version %s", c.Kind.Resource(), name))
	}
	apply := func(ctx context.Context) error { return version.Applier(w.admission).As(who).Apply(ctx, c) }
	if k.MayCall() {
		// Storage and admission convert through interfaces that have no context, so the whole write counts as the call.
		return loop.Wait(ctx, apply)
	}
	return apply(ctx)
}

// untyped gives the object of a change to one of the custom kinds that have Go types, as a client would send it.
func untyped(c loop.Change, version string) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(c.Object)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", c.Subject(), err)
	}
	obj := &unstructured.Unstructured{Object: content}
	obj.SetGroupVersionKind(c.Kind.GVK.GroupKind().WithVersion(version))
	return obj, nil
}
