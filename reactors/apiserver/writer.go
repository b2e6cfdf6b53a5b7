package apiserver

import (
	"context"
	"fmt"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"

	builtin "wake/reactors/admission"
	"wake/reactors/admission/configured"
	"wake/reactors/apiserver/allowance"
	"wake/reactors/apiserver/custom"
	"wake/reactors/apiserver/rbac"
	"wake/reactors/apiserver/registry"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// Writer is every kind's collection on one store, behind the admission that reads that store.
// Its methods take a request's path through defaults, admission and validation, but neither authorize nor manage fields.
// Their context has a store.Origin and is inside Store.Atomically.
type Writer struct {
	admission registry.Admission
	appliers  map[*kind.Kind]*registry.Applier
	custom    *custom.Kinds
}

// WriterOn gives a writer for the server's store, or for a fork of it.
func (s *Server) WriterOn(st *store.Store) (*Writer, error) {
	services, err := builtin.NewServices(st.View, s.config.ServiceCIDR)
	if err != nil {
		return nil, err
	}
	plugins := append(builtin.Builtin(builtin.Cluster{View: st.View, Guard: store.Guard, Record: store.Admission}), rbac.New(st.View).Escalation())
	w := &Writer{appliers: map[*kind.Kind]*registry.Applier{}, custom: custom.NewKinds(st, s.scheme, s.webhookServices(), s.webhookTransport())}
	plugins = append(plugins, s.configuredAdmission(st, w)...)
	plugins = append(plugins, allowance.Budgets(st), allowance.Quotas(st))
	w.admission = configured.Reinvoking(admission.NewChainHandler(plugins...))
	for _, k := range s.config.Catalog.All() {
		var allocate registry.Allocator
		if k == core.Services.Kind {
			allocate = services.Allocate
		}
		collection := registry.NewCollection(k, st, s.scheme, allocate)
		w.appliers[k] = collection.Applier(w.admission, admission.NewObjectInterfacesFromScheme(s.scheme.Scheme))
	}
	return w, nil
}

// Apply makes one change of a reactor or an agent. If its uid or resourceVersion is out of date, the error is a Conflict.
func (w *Writer) Apply(ctx context.Context, c loop.Change) error {
	return w.ApplyAs(ctx, registry.ReactorUser, c)
}

// ApplyAs is Apply for a change that admission is to see as a user's.
func (w *Writer) ApplyAs(ctx context.Context, who user.Info, c loop.Change) error {
	if c.Kind.Custom {
		return w.applyCustom(ctx, who, c)
	}
	applier, ok := w.appliers[c.Kind]
	if !ok {
		return fmt.Errorf("cannot apply a change to %s: the API does not serve that kind", c.Subject())
	}
	return applier.As(who).Apply(ctx, c)
}

// collection gives nil for a resource that stores no kind.
func (w *Writer) collection(k *kind.Kind) *registry.Collection {
	if applier, ok := w.appliers[k]; ok {
		return applier.Collection
	}
	return nil
}
