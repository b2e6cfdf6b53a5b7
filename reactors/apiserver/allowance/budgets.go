package allowance

import (
	"context"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/reactors/disruption"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Budgets refuses an eviction that would leave a PodDisruptionBudget short of healthy pods, and charges any other.
func Budgets(st *store.Store) admission.ValidationInterface {
	return budgets{admission.NewHandler(admission.Create), st}
}

type budgets struct {
	*admission.Handler
	store *store.Store
}

func (p budgets) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	eviction, ok := a.GetObject().(*policyv1.Eviction)
	if !ok {
		return nil
	}
	v := p.store.View()
	pod, ok := view.Get(v, core.Pods, a.GetNamespace(), a.GetName())
	if !ok {
		return nil
	}
	// A pod that costs nothing now must not become ready before it is evicted.
	store.Guard(ctx, event.Guard{Subject: pod.Subject, Version: pod.Version})
	over := disruption.Over(v, pod.Object)
	switch {
	case len(over) == 0, pod.Marks.Deleting != 0, core.PodFinished(pod.Object), pod.Object.Status.Phase == corev1.PodPending:
		return nil
	case len(over) > 1:
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	budget, healthy := over[0], disruption.Healthy(pod.Object)
	count := disruption.CountOf(v, budget.Object)
	switch {
	case !healthy && releasesUnhealthy(budget.Object, count):
		return nil
	case count.Allowed() == 0:
		return exhausted(budget.Object, count)
	case !healthy, a.IsDryRun(), eviction.DeleteOptions != nil && len(eviction.DeleteOptions.DryRun) > 0:
		return nil
	}
	count.Healthy--
	origin := store.SideEffect(ctx, event.BudgetSpent)
	origin.Reason = fmt.Sprintf("pod %s is evicted, which leaves %s", pod.Subject.Name, count)
	return p.store.Amend(ctx, budget.Facts, origin, func(obj kind.Object) {
		obj.(*policyv1.PodDisruptionBudget).Status = count.Status(time.Now())
	})
}

// releasesUnhealthy reports whether a budget lets go a pod that runs but is not ready, whatever it allows of others.
func releasesUnhealthy(b *policyv1.PodDisruptionBudget, count *disruption.Count) bool {
	return ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow ||
		count.Desired > 0 && count.Healthy >= count.Desired
}

// exhausted has the words and the cause by which clients tell a budget from a busy server.
func exhausted(b *policyv1.PodDisruptionBudget, count *disruption.Count) error {
	why := fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", b.Name, count.Desired, count.Healthy)
	if count.Unknown != nil {
		why = fmt.Sprintf("The disruption budget %s cannot be counted: %v", b.Name, count.Unknown)
	}
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: why}}
	return err
}
