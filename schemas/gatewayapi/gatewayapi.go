// Package gatewayapi has the kinds of the Gateway API that Wake acts on.
//
// To the API server they are custom resources, whose definitions are upstream's own and come with the binary
// (definitions.go). A definition is in no cluster's log, and is compiled only when its objects are first asked for.
// One that a user applies takes its place, so charts that bring the definitions along work as they do anywhere.
//
// The kinds in this file are for views and reactors, which hold the same objects in upstream's Go types.
package gatewayapi

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

const (
	// OwnClass is the GatewayClass that every cluster has.
	OwnClass = "wake"
	// Controller is what the classes that Wake serves have in spec.controllerName.
	Controller gatewayv1.GatewayController = "wake/gateway"
	// Exposed is a condition that a Gateway has, and as false, only while its address is one inside the cluster.
	Exposed = "wake/Exposed"
)

// The kinds. A view finds a Gateway by core.Uses of its class and Secrets, and a route by that of its Gateways and Services.
var (
	GatewayClasses = lenient(kind.Define[gatewayv1.GatewayClassList](define[*gatewayv1.GatewayClass](
		kind.Names{GVK: gvk("GatewayClass"), Plural: "gatewayclasses", ShortNames: []string{"gc"}}, nil)))
	Gateways = lenient(kind.Define[gatewayv1.GatewayList](define(
		kind.Names{GVK: gvk("Gateway"), Plural: "gateways", ShortNames: []string{"gtw"}, Namespaced: true}, gatewayUses)))
	HTTPRoutes = lenient(kind.Define[gatewayv1.HTTPRouteList](define(
		kind.Names{GVK: gvk("HTTPRoute"), Plural: "httproutes", Namespaced: true}, routeUses)))
	ReferenceGrants = lenient(kind.Define[gatewayv1.ReferenceGrantList](define[*gatewayv1.ReferenceGrant](
		kind.Names{GVK: gvk("ReferenceGrant"), Plural: "referencegrants", ShortNames: []string{"refgrant"}, Namespaced: true}, nil)))

	// Kinds holds them all.
	Kinds = kind.NewCatalog(GatewayClasses.Kind, Gateways.Kind, HTTPRoutes.Kind, ReferenceGrants.Kind)
)

func gvk(name string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: gatewayv1.GroupName, Version: "v1", Kind: name}
}

// define gives a kind the rules of any custom resource that has a status. Its defaults and validation are its definition's.
func define[T kind.Object](names kind.Names, uses func(T) []event.Subject) kind.Definition[T] {
	names.Categories = []string{"gateway-api"}
	part := func(obj T, name string) reflect.Value { return reflect.ValueOf(obj).Elem().FieldByName(name) }
	rules := kind.Rules[T]{
		PrepareCreate: func(obj T) { obj.SetGeneration(1) },
		PrepareUpdate: func(obj, old T) {
			if status := part(obj, "Status"); status.IsValid() {
				status.Set(part(old, "Status"))
			}
			if !reflect.DeepEqual(part(obj, "Spec").Interface(), part(old, "Spec").Interface()) {
				obj.SetGeneration(old.GetGeneration() + 1)
			}
		},
		Facets: func(obj T) kind.Facets { return kind.Facets{Spec: obj.GetGeneration()} },
	}
	if _, ok := reflect.TypeFor[T]().Elem().FieldByName("Status"); ok {
		rules.PrepareStatus = func(obj, old T) { part(obj, "Spec").Set(part(old, "Spec")) }
	}
	if uses != nil {
		rules.Indexes = func(obj T) (terms []string) {
			for _, used := range uses(obj) {
				terms = append(terms, core.Uses(used))
			}
			slices.Sort(terms)
			return slices.Compact(terms)
		}
	}
	return kind.Definition[T]{Names: names, Traits: kind.Traits{Custom: true, RequireVersion: true}, Rules: rules}
}

// lenient makes a kind read only the metadata of an object that does not fit its type. A user's own definition may
// admit anything, and whatever is on the log must fold.
func lenient[T kind.Object](k kind.Of[T]) kind.Of[T] {
	decode := k.Decode
	k.Decode = func(data []byte) (kind.Object, error) {
		if obj, err := decode(data); err == nil {
			return obj, nil
		}
		var partial metav1.PartialObjectMetadata
		err := utiljson.Unmarshal(data, &partial)
		obj := k.New()
		reflect.ValueOf(obj).Elem().FieldByName("ObjectMeta").Set(reflect.ValueOf(partial.ObjectMeta))
		return obj, err
	}
	return k
}
