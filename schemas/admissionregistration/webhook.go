package admissionregistration

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

const (
	defaultPort           = 443
	defaultTimeoutSeconds = 10
	maxTimeoutSeconds     = 30
)

// hook is what the two types of webhook have in common. It points at the fields that have defaults.
type hook struct {
	name        string
	client      v1.WebhookClientConfig
	rules       []v1.RuleWithOperations
	conditions  []v1.MatchCondition
	versions    []string
	sideEffects *v1.SideEffectClass

	failurePolicy       **v1.FailurePolicyType
	matchPolicy         **v1.MatchPolicyType
	namespaces, objects **metav1.LabelSelector
	timeout             **int32
}

func mutatingHook(w *v1.MutatingWebhook) hook {
	return hook{
		w.Name, w.ClientConfig, w.Rules, w.MatchConditions, w.AdmissionReviewVersions, w.SideEffects,
		&w.FailurePolicy, &w.MatchPolicy, &w.NamespaceSelector, &w.ObjectSelector, &w.TimeoutSeconds,
	}
}

func validatingHook(w *v1.ValidatingWebhook) hook {
	return hook{
		w.Name, w.ClientConfig, w.Rules, w.MatchConditions, w.AdmissionReviewVersions, w.SideEffects,
		&w.FailurePolicy, &w.MatchPolicy, &w.NamespaceSelector, &w.ObjectSelector, &w.TimeoutSeconds,
	}
}

func (h hook) setDefaults() {
	fill(h.failurePolicy, v1.Fail)
	fill(h.matchPolicy, v1.Equivalent)
	fill(h.namespaces, metav1.LabelSelector{})
	fill(h.objects, metav1.LabelSelector{})
	fill(h.timeout, defaultTimeoutSeconds)
	for i := range h.rules {
		fill(&h.rules[i].Scope, v1.AllScopes)
	}
	if service := h.client.Service; service != nil {
		fill(&service.Port, defaultPort)
	}
}

func (h hook) validate(f check.Field) {
	f.Add(validation.IsFullyQualifiedName(f.Child("name").Path(), h.name)...)
	for i, rule := range h.rules {
		validateRule(f.Child("rules").Index(i), rule)
	}
	check.NilOrOneOf(f.Child("failurePolicy"), *h.failurePolicy, v1.Fail, v1.Ignore)
	check.NilOrOneOf(f.Child("matchPolicy"), *h.matchPolicy, v1.Equivalent, v1.Exact)
	if h.sideEffects == nil {
		f.Child("sideEffects").Required("must be None or NoneOnDryRun")
	}
	check.NilOrOneOf(f.Child("sideEffects"), h.sideEffects, v1.SideEffectClassNone, v1.SideEffectClassNoneOnDryRun)
	check.Between(f.Child("timeoutSeconds"), ptr.Deref(*h.timeout, defaultTimeoutSeconds), 1, maxTimeoutSeconds)
	f.Child("namespaceSelector").Selector(*h.namespaces)
	f.Child("objectSelector").Selector(*h.objects)
	validateClient(f.Child("clientConfig"), h.client)
	validateConditions(f.Child("matchConditions"), h.conditions, plugincel.OptionalVariableDeclarations{HasAuthorizer: true})
	validateReviewVersions(f.Child("admissionReviewVersions"), h.versions)
}

func validateClient(f check.Field, client v1.WebhookClientConfig) {
	switch s := client.Service; {
	case (client.URL == nil) == (s == nil):
		f.Required("exactly one of url or service is required")
	case s == nil:
		f.Add(webhook.ValidateWebhookURL(f.Child("url").Path(), *client.URL, true)...)
	default:
		// Kubernetes 1.34 reports a missing name at the namespace and the reverse, so the detail speaks of both.
		for _, fault := range webhook.ValidateWebhookService(f.Child("service").Path(), s.Name, s.Namespace, s.Path, ptr.Deref(s.Port, defaultPort)) {
			fault.Detail = cmp.Or(fault.Detail, "a service needs both a name and a namespace")
			f.Add(fault)
		}
	}
}

func validateReviewVersions(f check.Field, versions []string) {
	if len(versions) == 0 {
		f.Required("must include v1 or v1beta1")
		return
	}
	for i, version := range versions {
		if slices.Contains(versions[:i], version) {
			f.Index(i).Invalid(version, "duplicate version")
		} else {
			f.Index(i).Is(version, validation.IsDNS1035Label)
		}
	}
	if !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1") {
		f.Invalid(versions, "must include v1 or v1beta1")
	}
}
