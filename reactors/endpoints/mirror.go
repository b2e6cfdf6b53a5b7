package endpoints

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	netutils "k8s.io/utils/net"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// mirroredBy marks the slices that are the mirror's.
const mirroredBy = "endpointslicemirroring-controller.k8s.io"

// Mirror makes the reactor that turns the Endpoints of a Service with no selector into slices. Its keys are Services.
func Mirror() loop.Reactor {
	return loop.Reactor{Name: "endpoints-mirror", Version: 1, Keys: keys, Decide: mirror}
}

func mirror(in loop.Input) (d loop.Decision) {
	service, served := view.Get(in.View, core.Services, in.Key.Namespace, in.Key.Name)
	source, exists := view.Get(in.View, core.Endpoints, in.Key.Namespace, in.Key.Name)
	if !served || !exists {
		return d // the slices go with the Endpoints, as any owner's dependents do
	}
	var wanted []*discoveryv1.EndpointSlice
	if len(service.Object.Spec.Selector) == 0 && isMirrored(source.Object) {
		wanted = slicesFor(source.Object)
	}
	cause, spare := max(source.Version, service.Marks.Spec), []sliceEntry{}
	for _, slice := range slicesOf(in.View, in.Key) {
		if slice.Object.Labels[discoveryv1.LabelManagedBy] != mirroredBy || slice.Marks.Deleting != 0 {
			continue
		}
		if i := slices.IndexFunc(wanted, func(want *discoveryv1.EndpointSlice) bool { return alike(want, slice.Object) }); i >= 0 {
			wanted = slices.Delete(wanted, i, i+1)
		} else {
			spare = append(spare, slice)
		}
	}
	const reason = "it mirrors the Endpoints %s"
	random := in.Rand()
	for _, want := range wanted {
		if i := slices.IndexFunc(spare, func(s sliceEntry) bool { return s.Object.AddressType == want.AddressType }); i >= 0 {
			want.Name, want.UID, want.ResourceVersion = spare[i].Object.Name, spare[i].Object.UID, spare[i].Object.ResourceVersion
			d.Add(loop.Update(discovery.EndpointSlices, want).CausedBy(max(cause, spare[i].Version)).Because(reason, in.Key.Name))
			spare = slices.Delete(spare, i, i+1)
		} else if !leaving(in.View, service) {
			want.Name = loop.GenerateName(random, want.GenerateName)
			d.Add(loop.Create(discovery.EndpointSlices, want).CausedBy(cause).Because(reason, in.Key.Name))
		}
	}
	for _, slice := range spare {
		d.Add(loop.Delete(slice.Kind, slice.Object).CausedBy(max(cause, slice.Version)).Because("the Endpoints %s call for it no longer", in.Key.Name))
	}
	d.Changes = d.Changes[:min(len(d.Changes), loop.MaxChanges)]
	return d
}

func isMirrored(e *corev1.Endpoints) bool {
	const leaderLock = "control-plane.alpha.kubernetes.io/leader" // it is renewed every few seconds, and lists nothing
	return e.DeletionTimestamp == nil && e.Labels[discoveryv1.LabelSkipMirror] != "true" &&
		!metav1.HasAnnotation(e.ObjectMeta, leaderLock) && !core.IsCopiedFromSlices(e)
}

func alike(a, b *discoveryv1.EndpointSlice) bool {
	content := func(s *discoveryv1.EndpointSlice) []any {
		return []any{s.AddressType, s.Endpoints, s.Ports, s.Labels, s.Annotations, s.OwnerReferences}
	}
	return equality.Semantic.DeepEqual(content(a), content(b))
}

// slicesFor gives a slice, as yet with no name, for each family of addresses in each subset.
func slicesFor(source *corev1.Endpoints) (all []*discoveryv1.EndpointSlice) {
	meta := metav1.ObjectMeta{
		Namespace: source.Namespace, GenerateName: source.Name + "-", Annotations: maps.Clone(source.Annotations),
		Labels:          labels.Merge(source.Labels, labels.Set{discoveryv1.LabelServiceName: source.Name, discoveryv1.LabelManagedBy: mirroredBy}),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(source, core.Endpoints.GVK)},
	}
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(meta.Annotations, corev1.EndpointsLastChangeTriggerTime)
	for _, subset := range source.Subsets {
		var ports []discoveryv1.EndpointPort
		for _, p := range subset.Ports {
			ports = append(ports, discoveryv1.EndpointPort{Name: &p.Name, Port: &p.Port, Protocol: &p.Protocol, AppProtocol: p.AppProtocol})
		}
		families := endpointsByFamily(subset)
		for _, family := range slices.Sorted(maps.Keys(families)) {
			all = append(all, &discoveryv1.EndpointSlice{ObjectMeta: meta, AddressType: family, Ports: ports, Endpoints: families[family]})
		}
	}
	return all
}

func endpointsByFamily(subset corev1.EndpointSubset) map[discoveryv1.AddressType][]discoveryv1.Endpoint {
	families, addresses := map[discoveryv1.AddressType][]discoveryv1.Endpoint{}, slices.Concat(subset.Addresses, subset.NotReadyAddresses)
	for i, address := range addresses[:min(len(addresses), maxAddresses)] {
		ip, family := netutils.ParseIPSloppy(address.IP), discoveryv1.AddressTypeIPv4
		if netutils.IsIPv6(ip) {
			family = discoveryv1.AddressTypeIPv6
		}
		e := discoveryv1.Endpoint{
			Addresses: []string{ip.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(i < len(subset.Addresses))},
			NodeName: address.NodeName, TargetRef: address.TargetRef,
		}
		if address.Hostname != "" {
			e.Hostname = &address.Hostname
		}
		families[family] = append(families[family], e)
	}
	return families
}
