package routes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/networking"
)

// Respecified reports whether a change brings an object, takes it away, or alters its spec.
func Respecified(c view.Change) bool {
	return c.Old == nil || c.New == nil || c.Old.Marks.Spec != c.New.Marks.Spec
}

// MovesPorts reports whether a change may alter what PortsIn gives, or the ports of a Gateway's Service.
func MovesPorts(c view.Change) bool {
	switch c.Kind {
	case networking.Ingresses.Kind, networking.IngressClasses.Kind, gatewayapi.Gateways.Kind, gatewayapi.GatewayClasses.Kind:
		return Respecified(c)
	case core.Services.Kind:
		before, after, _ := view.Objects(c, core.Services)
		return (hasNodePorts(before) || hasNodePorts(after)) && (Respecified(c) || c.Old.Marks.Owners != c.New.Marks.Owners)
	}
	return false
}

func hasNodePorts(service *corev1.Service) bool {
	return service != nil && slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort != 0 })
}

// MovesRoutes reports whether a change that leaves the Gateways as they are may alter their Attachments.
func MovesRoutes(c view.Change) bool {
	switch c.Kind {
	case gatewayapi.HTTPRoutes.Kind, gatewayapi.ReferenceGrants.Kind:
		return Respecified(c)
	case core.Namespaces.Kind:
		return c.Old == nil || c.New == nil || c.Old.Marks.Labels != c.New.Marks.Labels
	}
	return false
}

// GatewayOwning names the Gateway that controls an object, if one does.
func GatewayOwning(obj metav1.Object) (event.Subject, bool) {
	owner := metav1.GetControllerOfNoCopy(obj)
	if owner == nil || schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() != gatewayapi.Gateways.GVK.GroupKind() {
		return event.Subject{}, false
	}
	return gatewayapi.Gateways.Subject(obj.GetNamespace(), owner.Name), true
}
