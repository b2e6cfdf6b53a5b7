package configured

import (
	"context"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/utils/lru"

	"wake/projections/view"
	"wake/schemas/admissionregistration"
)

// maxCompiled is how many policies are kept compiled.
const maxCompiled = 1024

var (
	policyKind  = admissionregistration.ValidatingAdmissionPolicies
	bindingKind = admissionregistration.ValidatingAdmissionPolicyBindings
)

// policies enforces the ValidatingAdmissionPolicies that have a binding.
type policies struct {
	*admission.Handler
	cluster    Cluster
	dispatcher generic.Dispatcher[validating.PolicyHook]
	compiled   *lru.Cache // of validating.Validator by revision
}

type revision struct {
	uid        types.UID
	generation int64
}

func newPolicies(h *admission.Handler, c Cluster) policies {
	matcher := matching.NewMatcher(listers.NewNamespaceLister(namespaces{view: c.View}), noClient{})
	return policies{h, c, validating.NewDispatcher(c.Authorizer, generic.NewPolicyMatcher(matcher)), lru.New(maxCompiled)}
}

func (p policies) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	// No policy applies to policies, or a mistaken one could never be taken back.
	if resource := a.GetResource(); resource == policyKind.GVR() || resource == bindingKind.GVR() || isReview(a) {
		return nil
	}
	var hooks []validating.PolicyHook
	v := p.cluster.View()
	for policy := range view.List(v, policyKind, "") {
		if hook := p.hook(ctx, v, policy.Object); hook.Bindings != nil {
			hooks = append(hooks, hook)
		}
	}
	if hooks == nil {
		return nil
	}
	r := p.cluster.newRequest(ctx, a)
	defer r.finish(ctx, nil)
	return p.dispatcher.Dispatch(ctx, r, unversioned{o}, hooks)
}

func (p policies) hook(ctx context.Context, v *view.View, policy *v1.ValidatingAdmissionPolicy) validating.PolicyHook {
	hook := validating.PolicyHook{Policy: policy, Evaluator: p.validator(policy)}
	for binding := range view.Indexed(v, bindingKind, policy.Name) {
		hook.Bindings = append(hook.Bindings, binding.Object)
	}
	wanted := policy.Spec.ParamKind
	if wanted == nil {
		return hook
	}
	k, err := p.cluster.parameterKind(ctx, wanted)
	if err != nil {
		hook.ConfigurationError = err
		return hook
	}
	hook.ParamInformer, hook.ParamScope = parameters{ctx: ctx, cluster: &p.cluster, kind: k}, meta.RESTScopeRoot
	if k.Namespaced {
		hook.ParamScope = meta.RESTScopeNamespace
	}
	return hook
}

func (p policies) validator(policy *v1.ValidatingAdmissionPolicy) validating.Validator {
	key := revision{policy.UID, policy.Generation}
	if compiled, ok := p.compiled.Get(key); ok {
		return compiled.(validating.Validator)
	}
	compiled := compileOnDemand(policy)
	p.compiled.Add(key, compiled)
	return compiled
}
