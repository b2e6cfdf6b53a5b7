package apiserver

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/util/webhook"

	"wake/reactors/admission/configured"
	"wake/reactors/apiserver/outbound"
	"wake/reactors/apiserver/rbac"
	"wake/reactors/apiserver/store"
	"wake/schemas/kind"
)

// configuredAdmission gives the webhooks and policies of the server's store, or of a fork of it.
func (s *Server) configuredAdmission(st *store.Store, w *Writer) []admission.Interface {
	return configured.Plugins(configured.Cluster{
		View: st.View, Get: st.Get, Authorizer: rbac.New(st.View),
		Kind: func(ctx context.Context, gvk schema.GroupVersionKind) (*kind.Kind, error) {
			return s.servedKind(ctx, st, w, gvk)
		},
		Services: s.webhookServices(), Transport: s.webhookTransport(),
		Requester: requester, Record: store.Admission, DryRun: st != s.config.Store,
	})
}

// servedKind finds the kind by which a store gives objects in a version, or gives nil.
func (s *Server) servedKind(ctx context.Context, st *store.Store, w *Writer, gvk schema.GroupVersionKind) (*kind.Kind, error) {
	if k := s.config.Catalog.ByKind(gvk.GroupKind()); k != nil && k.GVK == gvk {
		return k, nil
	}
	stored := st.View().CustomKind(gvk.GroupKind())
	if stored == nil {
		return nil, nil
	}
	version, err := w.CustomVersion(ctx, stored.Resource(), gvk.Version)
	if version == nil || !version.Served {
		return nil, err
	}
	return version.Kind, nil
}

// webhookServices are those of the cluster as it is, even for a fork: what a fork starts does not really run.
func (s *Server) webhookServices() webhook.ServiceResolver {
	return outbound.Resolver(s.config.Store.View)
}

// webhookTransport gives nil if this machine has a route to pods.
func (s *Server) webhookTransport() webhook.AuthenticationInfoResolverWrapper {
	if !s.config.NoAgent {
		return nil
	}
	return outbound.Tunnel{View: s.config.Store.View, DialNode: s.config.DialNode}.Wrap
}
