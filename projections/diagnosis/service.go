package diagnosis

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
	"wake/schemas/report"
)

type service = view.Entry[*corev1.Service]

func (w *walk) service(s service) {
	spec, ports := &s.Object.Spec, s.Object.Spec.Ports
	if w.port != nil {
		ports = []corev1.ServicePort{*w.port}
	}
	w.hop(s.Subject, describeService(spec, ports), func() {
		w.harmless(w.port != nil, func() { w.balancer(s) }) // a route leads straight to the endpoints
		switch owner := metav1.GetControllerOfNoCopy(s.Object); {
		case spec.Type == corev1.ServiceTypeExternalName:
		case len(spec.Selector) == 0 && owner != nil && owner.Kind == gatewayapi.Gateways.GVK.Kind:
			w.follow(gatewayapi.Gateways.Subject(s.Subject.Namespace, owner.Name))
		case len(spec.Selector) == 0:
			w.unselective(s)
		case w.admits(core.Pods.Subject(s.Subject.Namespace, "")): // which pods match is for those who may list them
			w.endpoints(s, ports)
		}
	})
}

// endpoints goes on to a Service's pods. While any of them serves, the others' troubles do not stop a request.
func (w *walk) endpoints(s service, ports []corev1.ServicePort) {
	selector := labels.SelectorFromValidatedSet(s.Object.Spec.Selector)
	pods := slices.DeleteFunc(slices.SortedFunc(view.Select(w.View, core.Pods, s.Subject.Namespace, selector), byAge),
		func(p pod) bool { return core.PodFinished(p.Object) })
	if len(pods) == 0 {
		w.part("no endpoint", func() { w.unmatched(s, selector) })
		return
	}
	for i := range ports {
		w.targetPort(s, &ports[i], pods)
	}
	serving := slices.DeleteFunc(slices.Clone(pods), func(p pod) bool { return !core.PodReady(p.Object) })
	w.part(fmt.Sprintf("%d of its %d pods are ready", len(serving), len(pods)), func() {
		w.harmless(len(serving) > 0, func() {
			for _, p := range pods {
				w.visit(untyped(p))
			}
		})
	})
	if len(serving) > 0 {
		pods = serving
	}
	w.policies(s, ports, pods)
}

// unselective reports a Service whose endpoints are left to someone who has not given it any.
func (w *walk) unselective(s service) {
	selector := labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: s.Subject.Name})
	if !w.admits(discovery.EndpointSlices.Subject(s.Subject.Namespace, "")) {
		return
	}
	for slice := range view.Select(w.View, discovery.EndpointSlices, s.Subject.Namespace, selector) {
		if len(slice.Object.Endpoints) > 0 {
			return
		}
	}
	f := stuck(s, report.StageSelector)
	f.Cause, f.Next = "it has no selector, and no EndpointSlice gives it endpoints", "set spec.selector, or create an EndpointSlice for it"
	w.add(f)
}

// unmatched explains a selector that matches no pod: either the pods are missing, or it is wrong.
func (w *walk) unmatched(s service, selector labels.Selector) {
	f := stuck(s, report.StageSelector)
	f.Evidence, f.Cause = s.Marks.Spec, fmt.Sprintf("its selector %s matches no pod", selector)
	var workloads []*view.Any
	for _, k := range []*kind.Kind{apps.Deployments.Kind, apps.StatefulSets.Kind, apps.DaemonSets.Kind} {
		workloads = slices.AppendSeq(workloads, w.View.In(k, s.Subject.Namespace))
	}
	for _, d := range workloads {
		if selector.Matches(labels.Set(apps.TemplateOf(d.Object).Labels)) && w.readable(d.Subject) {
			w.visit(d)
			f.Stage, f.Next = report.StageNoPods, "the selector is right: see to "+name(d.Facts)
			f.Cause += fmt.Sprintf(", since %s has none", name(d.Facts))
			w.add(f)
			return
		}
	}
	f.Next = "compare it with `kubectl get pods -n " + s.Subject.Namespace + " --show-labels`"
	if near, has := w.nearest(s); has != nil {
		f.Cause += fmt.Sprintf("; the nearest is %s, with %s", name(near.Facts), has)
		f.Next = "if those are the pods that are meant, " + kubectl("set selector", s.Facts, has.String())
	}
	for p := range view.Select(w.View, core.Pods, "", selector) {
		if p.Subject.Namespace != s.Subject.Namespace && w.readable(p.Subject) {
			f.Cause += fmt.Sprintf("; %s matches, but is in namespace %s, and a Service selects only in its own", name(p.Facts), p.Subject.Namespace)
			break
		}
	}
	w.add(f)
}

// targetPort reports a port that leads to none that the pods declare. A name has to be declared; a number only may be.
func (w *walk) targetPort(s service, port *corev1.ServicePort, pods []pod) {
	target := port.TargetPort
	var declared []corev1.ContainerPort
	for _, p := range pods {
		for _, c := range slices.Concat(p.Object.Spec.Containers, p.Object.Spec.InitContainers) {
			for _, have := range c.Ports {
				if have.Protocol == port.Protocol && (target == intstr.FromInt32(have.ContainerPort) || target == intstr.FromString(have.Name)) {
					return
				}
				if !slices.Contains(declared, have) {
					declared = append(declared, have)
				}
			}
		}
	}
	f := stuck(s, report.StageTargetPort)
	f.Evidence, f.Cause = s.Marks.Spec, fmt.Sprintf("port %d goes to targetPort %s/%s", port.Port, &target, port.Protocol)
	f.Next = "correct targetPort with " + kubectl("edit", s.Facts)
	switch {
	case len(declared) > 0:
		sortByNearness(declared, target)
		f.Cause += ", which matches no port of its pods; they have " + describePorts(declared)
	case target.Type == intstr.String:
		f.Cause += ", but its pods name no ports"
	default:
		f.Severity, f.Cause = report.SeverityHint, f.Cause+", which cannot be checked, since its pods declare no ports"
		f.Next = "if connections are refused, make sure that the program listens on " + target.String()
	}
	if target.Type == intstr.Int && len(declared) > 0 {
		f.Next += ", unless the program listens there without declaring it"
	}
	w.add(f)
}

func describePorts(ports []corev1.ContainerPort) string {
	const most = 5
	var words []string
	for _, port := range ports[:min(len(ports), most)] {
		word := strconv.Itoa(int(port.ContainerPort)) + "/" + string(port.Protocol)
		if port.Name != "" {
			word += " (" + port.Name + ")"
		}
		words = append(words, word)
	}
	return strings.Join(words, ", ")
}

func describeService(spec *corev1.ServiceSpec, ports []corev1.ServicePort) string {
	switch {
	case spec.Type == corev1.ServiceTypeExternalName:
		return "a name for " + spec.ExternalName
	case spec.ClusterIP == "" || spec.ClusterIP == corev1.ClusterIPNone:
		return "headless, with " + describeServicePorts(ports)
	}
	return "at " + spec.ClusterIP + ", with " + describeServicePorts(ports)
}
