// Package serviceaccount gives each active namespace what its pods need to call the API:
// the default ServiceAccount, and the cluster's CA in the ConfigMap kube-root-ca.crt.
package serviceaccount

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
)

// Default names the account of the pods that name none.
const Default = "default"

const (
	descriptionAnnotation = "kubernetes.io/description"
	description           = "The certificate authority of the API server, for clients inside the cluster."
)

type namespace = view.Entry[*corev1.Namespace]

// New makes the reactor, whose keys are namespaces. caPEM is the CA of the API server's certificate.
func New(caPEM []byte) loop.Reactor {
	data := map[string]string{corev1.ServiceAccountRootCAKey: string(caPEM)}
	return loop.Reactor{
		Name: "serviceaccount", Version: 1, Keys: keys,
		Decide: func(in loop.Input) loop.Decision {
			ns, ok := view.Get(in.View, core.Namespaces, "", in.Key.Name)
			if !ok || ns.Object.DeletionTimestamp != nil {
				return loop.Decision{}
			}
			return loop.Decision{Changes: append(keepAccount(in.View, ns), keepCA(in.View, ns, data)...)}
		},
	}
}

func keys(_ *view.View, c view.Change) []loop.Key {
	switch {
	case c.Kind == core.Namespaces.Kind:
		return []loop.Key{c.Subject}
	case c.Kind == core.ServiceAccounts.Kind && c.Subject.Name == Default,
		c.Kind == core.ConfigMaps.Kind && c.Subject.Name == core.RootCAConfigMap:
		return []loop.Key{core.Namespaces.Subject("", c.Subject.Namespace)}
	}
	return nil
}

func keepAccount(v *view.View, ns namespace) []loop.Change {
	if _, ok := view.Get(v, core.ServiceAccounts, ns.Object.Name, Default); ok {
		return nil
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Object.Name, Name: Default}}
	return []loop.Change{supply(v, ns, loop.Create(core.ServiceAccounts, account), "a default service account")}
}

func keepCA(v *view.View, ns namespace, data map[string]string) []loop.Change {
	have, ok := view.Get(v, core.ConfigMaps, ns.Object.Name, core.RootCAConfigMap)
	if !ok {
		ca := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Object.Name, Name: core.RootCAConfigMap}, Data: data}
		metav1.SetMetaDataAnnotation(&ca.ObjectMeta, descriptionAnnotation, description)
		return []loop.Change{supply(v, ns, loop.Create(core.ConfigMaps, ca), "the cluster's CA")}
	}
	if maps.Equal(have.Object.Data, data) && len(have.Object.BinaryData) == 0 || have.Object.DeletionTimestamp != nil {
		return nil
	}
	if ptr.Deref(have.Object.Immutable, false) {
		return []loop.Change{loop.Delete(have.Kind, have.Object).CausedBy(have.Version).
			Because("it does not hold the cluster's CA, and is immutable")}
	}
	ca := have.Object.DeepCopy()
	ca.Data, ca.BinaryData = data, nil
	return []loop.Change{loop.Update(core.ConfigMaps, ca).CausedBy(have.LastEdit()).
		Because("it must hold the cluster's CA and nothing else")}
}

// supply attributes a creation to the deletion that it undoes, or else to the namespace's own creation.
func supply(v *view.View, ns namespace, create loop.Change, what string) loop.Change {
	if deletion := v.LastDeletion(create.Subject(), ns.Marks.Created); deletion != 0 {
		return create.CausedBy(deletion).Because("it was deleted, and every namespace has %s", what)
	}
	return create.CausedBy(ns.Marks.Created).Because("every namespace has %s", what)
}
