package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// ResourceQuotas is the ResourceQuota kind.
var ResourceQuotas = kind.Define[corev1.ResourceQuotaList](kind.Definition[*corev1.ResourceQuota]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("ResourceQuota"), Plural: "resourcequotas", Namespaced: true,
		ShortNames: []string{"quota"},
	},
	Rules: kind.Rules[*corev1.ResourceQuota]{
		Default:        func(q *corev1.ResourceQuota) { podspec.RoundUp(q.Spec.Hard, q.Status.Hard, q.Status.Used) },
		PrepareCreate:  func(q *corev1.ResourceQuota) { q.Status = corev1.ResourceQuotaStatus{} },
		PrepareUpdate:  func(q, old *corev1.ResourceQuota) { q.Status = old.Status },
		PrepareStatus:  func(q, old *corev1.ResourceQuota) { q.Spec = old.Spec },
		Validate:       validateQuota,
		ValidateUpdate: validateQuotaUpdate,
		ValidateStatus: validateQuotaStatus,
		Warn:           warnQuota,
		Cells:          quotaCells,
		EventType:      quotaEventType,
		Facets:         func(q *corev1.ResourceQuota) kind.Facets { return kind.Facets{Spec: &q.Spec} },
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Request", "What is used and allowed of counts and requests."),
		table.Text("Limit", "What is used and allowed of limits."),
		table.Age,
	},
})

// LimitsPrefix begins the name under which a quota bounds the sum of pods' limits.
const LimitsPrefix = "limits."

// The resources that a quota may name without a domain, besides huge pages.
var (
	podCompute = []corev1.ResourceName{
		corev1.ResourceCPU, corev1.ResourceRequestsCPU, corev1.ResourceLimitsCPU,
		corev1.ResourceMemory, corev1.ResourceRequestsMemory, corev1.ResourceLimitsMemory,
	}
	quotaCounts = []corev1.ResourceName{
		corev1.ResourcePods, corev1.ResourceServices, corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers,
		corev1.ResourceSecrets, corev1.ResourceConfigMaps, corev1.ResourcePersistentVolumeClaims, corev1.ResourceQuotas,
		corev1.ResourceReplicationControllers,
	}
	quotaStorage = []corev1.ResourceName{
		corev1.ResourceRequestsStorage, corev1.ResourceEphemeralStorage, corev1.ResourceRequestsEphemeralStorage, corev1.ResourceLimitsEphemeralStorage,
	}
)

// scopedResources says which of those each scope can apply to.
var scopedResources = func() map[corev1.ResourceQuotaScope][]corev1.ResourceName {
	ofPods := append(slices.Clone(podCompute), corev1.ResourcePods)
	return map[corev1.ResourceQuotaScope][]corev1.ResourceName{
		corev1.ResourceQuotaScopeTerminating:               ofPods,
		corev1.ResourceQuotaScopeNotTerminating:            ofPods,
		corev1.ResourceQuotaScopeBestEffort:                {corev1.ResourcePods},
		corev1.ResourceQuotaScopeNotBestEffort:             ofPods,
		corev1.ResourceQuotaScopePriorityClass:             ofPods,
		corev1.ResourceQuotaScopeCrossNamespacePodAffinity: ofPods,
		corev1.ResourceQuotaScopeVolumeAttributesClass:     {corev1.ResourcePersistentVolumeClaims, corev1.ResourceRequestsStorage},
	}
}()

func isQuotaResource(name corev1.ResourceName) bool {
	return slices.Contains(podCompute, name) || slices.Contains(quotaCounts, name) || slices.Contains(quotaStorage, name) ||
		strings.HasPrefix(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix), corev1.ResourceHugePagesPrefix)
}

func checkQuotaResourceName(f check.Field, name corev1.ResourceName) {
	if text := string(name); f.Is(text, validation.IsQualifiedName) && !strings.Contains(text, "/") && !isQuotaResource(name) {
		f.Invalid(text, "must be a standard resource for quota, or have a slash, as in count/deployments.apps")
	}
}

func checkQuotaAmounts(list check.Field, amounts corev1.ResourceList) {
	for _, name := range check.Keys(amounts) {
		f, amount := list.Key(string(name)), amounts[name]
		checkQuotaResourceName(f, name)
		switch {
		case slices.Contains(quotaCounts, name):
			name = corev1.ResourcePods // all counts are whole
		case strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix):
			name = corev1.ResourceCPU // a sum of requests need not be
		}
		podspec.CheckQuantity(f, name, amount)
	}
}

func validateQuota(q *corev1.ResourceQuota) field.ErrorList {
	root := check.Namespaced(&q.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	spec := root.Child("spec")
	checkQuotaAmounts(spec.Child("hard"), q.Spec.Hard)
	for _, scope := range q.Spec.Scopes {
		checkScope(spec.Child("scopes"), spec.Child("scopes"), scope, q.Spec.Hard)
	}
	checkScopesAgree(spec.Child("scopes"), q.Spec.Scopes)
	if q.Spec.ScopeSelector != nil {
		checkScopeSelector(spec.Child("scopeSelector", "matchExpressions"), q.Spec.ScopeSelector.MatchExpressions, q.Spec.Hard)
	}
	return root.Faults()
}

func checkScope(list, name check.Field, scope corev1.ResourceQuotaScope, hard corev1.ResourceList) {
	applicable, known := scopedResources[scope]
	if !known {
		name.Invalid(scope, "unsupported scope")
		return
	}
	for _, resource := range check.Keys(hard) {
		if isQuotaResource(resource) && !slices.Contains(applicable, resource) {
			list.Invalid(scope, fmt.Sprintf("unsupported scope applied to resource %s", resource))
		}
	}
}

func checkScopesAgree(f check.Field, scopes []corev1.ResourceQuotaScope) {
	for _, scope := range scopes {
		if slices.Contains(scopes, "Not"+scope) {
			f.Invalid(scopes, "conflicting scopes")
		}
	}
}

// checkScopeSelector reports faults without an expression's index, as Kubernetes does.
func checkScopeSelector(f check.Field, expressions []corev1.ScopedResourceSelectorRequirement, hard corev1.ResourceList) {
	var scopes []corev1.ResourceQuotaScope
	for _, e := range expressions {
		scopes = append(scopes, e.ScopeName)
		checkScope(f, f.Child("scopeName"), e.ScopeName, hard)
		_, known := scopedResources[e.ScopeName]
		named := e.ScopeName == corev1.ResourceQuotaScopePriorityClass || e.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass
		if known && !named && e.Operator != corev1.ScopeSelectorOpExists {
			f.Child("operator").Invalid(e.Operator, "must be Exists for the scope "+string(e.ScopeName))
		}
		switch e.Operator {
		case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
			if len(e.Values) == 0 {
				f.Child("values").Required("In and NotIn need at least one value")
			}
		case corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist:
			if len(e.Values) > 0 {
				f.Child("values").Invalid(e.Values, "Exists and DoesNotExist take no value")
			}
		default:
			f.Child("operator").Invalid(e.Operator, "must be In, NotIn, Exists or DoesNotExist")
		}
	}
	checkScopesAgree(f, scopes)
}

func validateQuotaUpdate(q, old *corev1.ResourceQuota) field.ErrorList {
	root := check.Update(&q.ObjectMeta, &old.ObjectMeta, validateQuota(q)...)
	root.Child("spec", "scopes").Immutable(sets.List(sets.New(q.Spec.Scopes...)), sets.List(sets.New(old.Spec.Scopes...)))
	return root.Faults()
}

func validateQuotaStatus(q, old *corev1.ResourceQuota) field.ErrorList {
	root := check.Update(&q.ObjectMeta, &old.ObjectMeta)
	checkQuotaAmounts(root.Child("status", "hard"), q.Status.Hard)
	checkQuotaAmounts(root.Child("status", "used"), q.Status.Used)
	return root.Faults()
}

func warnQuota(q *corev1.ResourceQuota) []string {
	hard := check.Object().Child("spec", "hard")
	for _, name := range check.Keys(q.Spec.Hard) {
		hard.Key(string(name)).Ignored(name == "count/events" || name == "count/events.events.k8s.io", "Events are not counted")
	}
	return hard.Warnings()
}

func quotaEventType(q, old *corev1.ResourceQuota) string {
	if !equality.Semantic.DeepEqual(q.Status, old.Status) {
		return event.QuotaCounted
	}
	return ""
}

func quotaCells(q *corev1.ResourceQuota, now time.Time) []any {
	var requests, limits []string
	for _, name := range check.Keys(q.Status.Hard) {
		used, hard := q.Status.Used[name], q.Status.Hard[name]
		if cell := fmt.Sprintf("%s: %s/%s", name, &used, &hard); strings.HasPrefix(string(name), LimitsPrefix) {
			limits = append(limits, cell)
		} else {
			requests = append(requests, cell)
		}
	}
	return []any{q.Name, strings.Join(requests, ", "), strings.Join(limits, ", "), table.AgeOf(q, now)}
}
