package admission

import (
	"context"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
	psadmission "k8s.io/pod-security-admission/admission"
	psconfig "k8s.io/pod-security-admission/admission/api"
	psapi "k8s.io/pod-security-admission/api"
	psmetrics "k8s.io/pod-security-admission/metrics"
	pspolicy "k8s.io/pod-security-admission/policy"

	"wake/projections/view"
	"wake/schemas/core"
)

// latestStandards are those that a namespace gets unless it names older ones. The library has newer ones too.
var latestStandards = psapi.MajorMinorVersion(1, 34)

// auditViolations is the annotation on the event of a write that falls short of its namespace's audit level.
const auditViolations = "pod-security.kubernetes.io/" + psapi.AuditViolationsAnnotationKey

// podSecurity holds pods to the standard that their namespace's labels name, and warns of templates that fall short.
type podSecurity struct {
	*admission.Handler
	cluster Cluster
	judge   func() (*psadmission.Admission, error)
}

func newPodSecurity(c Cluster) podSecurity {
	return podSecurity{admission.NewHandler(admission.Create, admission.Update), c, sync.OnceValues(func() (*psadmission.Admission, error) {
		evaluator, err := pspolicy.NewEvaluator(pspolicy.DefaultChecks(), &latestStandards)
		if err != nil {
			return nil, err
		}
		const level, version = string(psapi.LevelPrivileged), psapi.VersionLatest
		judge := &psadmission.Admission{
			Configuration: &psconfig.PodSecurityConfiguration{Defaults: psconfig.PodSecurityDefaults{
				Enforce: level, EnforceVersion: version, Audit: level, AuditVersion: version, Warn: level, WarnVersion: version,
			}},
			Evaluator: evaluator, Metrics: unmetered{}, NamespaceGetter: viewed(c.View), PodLister: viewed(c.View),
		}
		return judge, judge.CompleteConfiguration()
	})}
}

func (p podSecurity) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if !isNamespace(a) && !(psadmission.DefaultPodSpecExtractor{}).HasPodSpec(a.GetResource().GroupResource()) {
		return nil
	}
	judge, err := p.judge()
	if err != nil {
		return err
	}
	verdict := judge.Validate(ctx, &psapi.AttributesRecord{
		Name: a.GetName(), Namespace: a.GetNamespace(), Kind: a.GetKind(), Resource: a.GetResource(), Subresource: a.GetSubresource(),
		Operation: admissionv1.Operation(a.GetOperation()), Object: a.GetObject(), OldObject: a.GetOldObject(),
	})
	for _, text := range verdict.Warnings {
		warning.AddWarning(ctx, "", text)
	}
	if violations, ok := verdict.AuditAnnotations[psapi.AuditViolationsAnnotationKey]; ok {
		record := p.cluster.Record(ctx, a.GetResource().GroupResource().String())
		record.Annotations = labels.Merge(record.Annotations, labels.Set{auditViolations: violations})
	}
	if !verdict.Allowed {
		return &apierrors.StatusError{ErrStatus: *verdict.Result}
	}
	return nil
}

// viewed reads the current view for the library.
type viewed func() *view.View

// GetNamespace gives one with no labels for a namespace that is gone, so that a pod left in it can lose its finalizers.
func (current viewed) GetNamespace(_ context.Context, name string) (*corev1.Namespace, error) {
	if entry, ok := view.Get(current(), core.Namespaces, "", name); ok {
		return entry.Object, nil
	}
	return &corev1.Namespace{}, nil
}

func (current viewed) ListPods(_ context.Context, namespace string) (pods []*corev1.Pod, _ error) {
	for entry := range view.List(current(), core.Pods, namespace) {
		pods = append(pods, entry.Object)
	}
	return pods, nil
}

// unmetered stands in for the library's counters, which Wake does not export.
type unmetered struct{}

func (unmetered) RecordEvaluation(psmetrics.Decision, psapi.LevelVersion, psmetrics.Mode, psapi.Attributes) {
}
func (unmetered) RecordExemption(psapi.Attributes)   {}
func (unmetered) RecordError(bool, psapi.Attributes) {}
