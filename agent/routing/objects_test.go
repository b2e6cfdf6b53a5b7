package routing

import (
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/ops/isolate"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/kind"
)

var here = site{node: "here", Config: Config{
	NodeIP:  netip.MustParseAddr(isolate.HostIP),
	PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/16"),
}}

// service has port 80 and node port 30080, over one protocol or more.
func service(name, clusterIP string, protocols ...corev1.Protocol) *corev1.Service {
	svc := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	svc.Spec.ClusterIP = clusterIP
	for _, protocol := range protocols {
		svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Name: string(protocol), Protocol: protocol, Port: 80, NodePort: 30080})
	}
	return svc
}

// slice leads to port 8080 of endpoints written as an address and any of "unready", "draining", "gone" and "remote".
func slice(svc *corev1.Service, endpoints ...string) *discoveryv1.EndpointSlice {
	s := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{
		Namespace: svc.Namespace, Name: svc.Name + "-1", Labels: map[string]string{discoveryv1.LabelServiceName: svc.Name},
	}}
	for _, p := range svc.Spec.Ports {
		s.Ports = append(s.Ports, discoveryv1.EndpointPort{Name: &p.Name, Protocol: &p.Protocol, Port: ptr.To[int32](8080)})
	}
	for _, text := range endpoints {
		is := func(word string) bool { return strings.Contains(text, word) }
		e := discoveryv1.Endpoint{Addresses: strings.Fields(text)[:1], NodeName: ptr.To("here"), Conditions: discoveryv1.EndpointConditions{
			Ready:       ptr.To(!is("unready") && !is("draining") && !is("gone")),
			Serving:     ptr.To(!is("unready") && !is("gone")),
			Terminating: ptr.To(is("draining") || is("gone")),
		}}
		if is("remote") {
			e.NodeName = ptr.To("there")
		}
		s.Endpoints = append(s.Endpoints, e)
	}
	return s
}

func entryOf(obj kind.Object) *view.Any {
	k := discovery.EndpointSlices.Kind
	if _, isService := obj.(*corev1.Service); isService {
		k = core.Services.Kind
	}
	facts := &view.Facts{Kind: k, Subject: k.Subject(obj.GetNamespace(), obj.GetName())}
	return &view.Any{Object: obj.DeepCopyObject().(kind.Object), Facts: facts}
}

func put(v *view.View, objects ...kind.Object) (*view.View, []view.Change) {
	editor := v.Edit()
	var changes []view.Change
	for _, obj := range objects {
		entry := entryOf(obj)
		changes = append(changes, view.Change{Old: editor.Set(entry), New: entry})
	}
	return editor.Done(v.Seq() + 1), changes
}

func remove(v *view.View, obj kind.Object) (*view.View, []view.Change) {
	editor := v.Edit()
	old := editor.Remove(entryOf(obj).Subject)
	return editor.Done(v.Seq() + 1), []view.Change{{Old: old}}
}
