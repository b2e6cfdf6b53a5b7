package diagnosis

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/core"
	"wake/schemas/report"
)

// balancer explains a LoadBalancer that has no address, or is not served at the ones that it has.
func (w *walk) balancer(s service) {
	svc, f := s.Object, stuck(s, report.StageAddress)
	ready := meta.FindStatusCondition(svc.Status.Conditions, core.BalancerReady)
	addressed := len(svc.Status.LoadBalancer.Ingress) > 0
	switch {
	case svc.Spec.Type != corev1.ServiceTypeLoadBalancer, ready == nil && addressed, ready != nil && ready.Status == metav1.ConditionTrue:
		return
	case !core.AsksForBalancer(svc):
		f.Cause = fmt.Sprintf("it has no address, since its loadBalancerClass %s is for another controller, which has given it none", *svc.Spec.LoadBalancerClass)
		f.Next = "see that this controller runs, or make the Service anew without a class"
	case ready == nil:
		f.Severity, f.Cause = report.SeverityWaiting, "it has no address, and Wake's load balancer has not taken it up"
		f.Next = "if the server runs with --disable load-balancer, see to the controller that takes its place"
	default:
		f.Since, f.Cause, f.Next = ready.LastTransitionTime.Time, ready.Message, balancerAdvice(s, ready.Reason)
		if !addressed {
			f.Cause = "it has no address, since " + f.Cause
		}
	}
	w.add(f)
}

func balancerAdvice(s service, reason string) string {
	switch reason {
	case core.ReasonPortTaken:
		return "free the port, choose another with " + kubectl("edit", s.Facts) + ", or give Services addresses of their own with --load-balancer-pool"
	case core.ReasonPoolExhausted:
		return "delete a LoadBalancer that is not needed, or add to --load-balancer-pool"
	case core.ReasonAddressUnavailable:
		return "change or remove loadBalancerIP with " + kubectl("edit", s.Facts)
	}
	return "see that its pods are ready, on nodes that are ready and lack the label " + corev1.LabelNodeExcludeBalancers
}
