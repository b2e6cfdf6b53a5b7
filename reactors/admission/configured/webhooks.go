package configured

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/configuration"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/generic"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/validating"
	"k8s.io/client-go/informers"

	"wake/reactors/loop"
	"wake/schemas/admissionregistration"
	"wake/schemas/event"
	"wake/schemas/kind"
)

type mutatingWebhooks struct {
	*admission.Handler
	*webhooks
}

// Admit is the first of this package's steps in any write, so it also begins the write's record.
func (m mutatingWebhooks) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	if !a.GetReinvocationContext().IsReinvoke() {
		*m.cluster.record(ctx, a) = event.Admission{}
	}
	before := kinshipOf(a)
	if err := m.call(ctx, a, o); err != nil {
		return err
	}
	return m.cluster.refuseStray(ctx, a, before)
}

type validatingWebhooks struct {
	*admission.Handler
	*webhooks
}

func (v validatingWebhooks) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	return v.call(ctx, a, o)
}

// webhooks are those of one kind of configuration.
type webhooks struct {
	cluster   Cluster
	kind      *kind.Kind
	newPlugin func() (*generic.Webhook, error)
	newSource func(informers.SharedInformerFactory, sets.Set[schema.GroupResource]) generic.Source

	outages outages

	mu     sync.Mutex
	latest *registered
}

func newMutating(c Cluster) *webhooks {
	return &webhooks{
		cluster: c, kind: admissionregistration.MutatingWebhookConfigurations.Kind,
		newSource: configuration.NewMutatingWebhookConfigurationManager,
		newPlugin: func() (*generic.Webhook, error) {
			plugin, err := mutating.NewMutatingWebhook(nil)
			if err != nil {
				return nil, err
			}
			return plugin.Webhook, nil
		},
	}
}

func newValidating(c Cluster) *webhooks {
	return &webhooks{
		cluster: c, kind: admissionregistration.ValidatingWebhookConfigurations.Kind,
		newSource: configuration.NewValidatingWebhookConfigurationManager,
		newPlugin: func() (*generic.Webhook, error) {
			plugin, err := validating.NewValidatingAdmissionWebhook(nil)
			if err != nil {
				return nil, err
			}
			return plugin.Webhook, nil
		},
	}
}

func (w *webhooks) call(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	hooks, err := w.current()
	if hooks == nil || isReview(a) {
		return err
	}
	r, o := w.cluster.newRequest(ctx, a), unversioned{o}
	if !hooks.match(ctx, r, o) {
		return nil
	}
	defer r.finish(ctx, containersOf(a.GetObject()))
	if w.cluster.DryRun {
		return w.outages.call(a, func() error { return hooks.plugin.Dispatch(ctx, r, o) })
	}
	return loop.Wait(ctx, func(ctx context.Context) error {
		err := hooks.plugin.Dispatch(ctx, r, o)
		if errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err() // the call was cut short from here, which is neither a refusal nor a failure to ignore
		}
		return err
	})
}

// current gives the webhooks that are registered now, or nil if there is no configuration.
func (w *webhooks) current() (_ *registered, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var configurations []any
	for entry := range w.cluster.View().In(w.kind, "") {
		configurations = append(configurations, entry.Object)
	}
	switch {
	case configurations == nil:
		w.latest = nil
	case w.latest == nil || !slices.Equal(configurations, w.latest.configurations): // a view's objects are never changed, only replaced
		if w.latest, err = w.register(configurations); err != nil {
			return nil, fmt.Errorf("preparing the %s: %w", w.kind.Plural, err)
		}
	}
	return w.latest, nil
}

// registered is Kubernetes' plugin for one state of the configurations.
type registered struct {
	configurations []any
	plugin         *generic.Webhook
	source         generic.Source
}

func (w *webhooks) register(configurations []any) (*registered, error) {
	plugin, err := w.newPlugin()
	if err != nil {
		return nil, err
	}
	factory := informersOf(w.cluster.View, w.kind, configurations)
	plugin.SetExternalKubeInformerFactory(factory)
	plugin.SetExternalKubeClientSet(noClient{})
	plugin.SetUnconditionalAuthorizer(w.cluster.Authorizer)
	plugin.SetServiceResolver(w.cluster.Services)
	plugin.SetAuthenticationInfoResolverWrapper(w.cluster.Transport)
	if err := plugin.ValidateInitialization(); err != nil {
		return nil, err
	}
	return &registered{configurations, plugin, w.newSource(factory, nil)}, nil
}

// match reports whether a request is any webhook's concern. If that cannot be told, dispatching will say why.
func (r *registered) match(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) bool {
	for _, hook := range r.source.Webhooks() {
		if invocation, err := r.plugin.ShouldCallHook(ctx, hook, a, o, versions{a, o}); invocation != nil || err != nil {
			return true
		}
	}
	return false
}

// versions gives a request as a webhook's match conditions want to see it.
type versions struct {
	request admission.Attributes
	objects admission.ObjectInterfaces
}

func (v versions) VersionedAttribute(gvk schema.GroupVersionKind) (*admission.VersionedAttributes, error) {
	return admission.NewVersionedAttributes(v.request, gvk, v.objects)
}
