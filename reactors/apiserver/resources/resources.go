// Package resources lists what the API serves: each stored kind, its subresources, and the reviews that store
// nothing. The router, discovery and the OpenAPI documents all follow from this one list, so they cannot disagree.
package resources

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/apps"
	"wake/schemas/autoscaling"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// The verbs of the API, as RBAC and discovery name them.
const (
	Create           = "create"
	Delete           = "delete"
	DeleteCollection = "deletecollection"
	Get              = "get"
	List             = "list"
	Patch            = "patch"
	Update           = "update"
	Watch            = "watch"
)

// The subresources.
const (
	Attach      = "attach"
	Binding     = "binding"
	Ephemeral   = "ephemeralcontainers"
	Eviction    = "eviction"
	Exec        = "exec"
	Finalize    = "finalize"
	Log         = "log"
	PortForward = "portforward"
	Scale       = "scale"
	Status      = "status"
	Token       = "token"
)

// Resource is one resource or subresource in one version of a group.
type Resource struct {
	GVR         schema.GroupVersionResource
	Subresource string
	// GVK is what requests and answers hold, which for a subresource may belong to another group.
	GVK        schema.GroupVersionKind
	Namespaced bool
	Verbs      []string
	// Stored is the kind that the resource reads or writes, or nil for a review or a reading.
	Stored *kind.Kind
}

// Name is the resource as RBAC rules and discovery spell it: pods, or pods/log.
func (r Resource) Name() string {
	if r.Subresource == "" {
		return r.GVR.Resource
	}
	return r.GVR.Resource + "/" + r.Subresource
}

// Supports reports whether the resource has a verb.
func (r Resource) Supports(verb string) bool { return slices.Contains(r.Verbs, verb) }

// IsCollection reports whether the resource is a whole kind, with names, lists and watches.
func (r Resource) IsCollection() bool { return r.Supports(Watch) }

// HoldsStored reports whether requests and answers hold the stored kind, in any of its versions.
func (r Resource) HoldsStored() bool {
	return r.Stored != nil && r.GVK.GroupKind() == r.Stored.GVK.GroupKind()
}

// Hub is the version to which requests are converted, and from which answers are.
func (r Resource) Hub() schema.GroupVersion {
	if r.HoldsStored() && !r.Stored.Custom {
		return r.Stored.GVK.GroupVersion()
	}
	return r.GVK.GroupVersion()
}

// IsSession reports whether a subresource upgrades its connection to reach into a container.
func IsSession(subresource string) bool {
	return subresource == Exec || subresource == Attach || subresource == PortForward
}

// Prefix is the path under which a group's version is served, without a leading slash.
func Prefix(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "api/" + gv.Version
	}
	return "apis/" + gv.String()
}

// Served lists the resources for a catalog. A subresource comes after its parent. The core group's Events come
// before the events group's, because clients resolve a bare name to the first that has it.
func Served(catalog *kind.Catalog) []Resource {
	var all, aliases []Resource
	for _, k := range catalog.All() {
		main := Collection(k)
		all = append(append(all, main), subresources(main)...)
		switch k {
		case core.Pods.Kind:
			all = append(all, Resource{
				GVR: corev1.SchemeGroupVersion.WithResource("bindings"), GVK: corev1.SchemeGroupVersion.WithKind("Binding"),
				Namespaced: true, Verbs: []string{Create}, Stored: k,
			})
		case autoscaling.HorizontalPodAutoscalers.Kind:
			main.GVR.Version, main.GVK.Version = autoscalingv1.SchemeGroupVersion.Version, autoscalingv1.SchemeGroupVersion.Version
			aliases = append(append(aliases, main), subresources(main)...)
		case core.Events.Kind:
			main.GVR.Group, main.GVK.Group = eventsv1.GroupName, eventsv1.GroupName
			aliases = append(aliases, main)
		}
	}
	return slices.Concat(all, aliases, reviews())
}

// Collection is the resource of a whole kind.
func Collection(k *kind.Kind) Resource {
	verbs := []string{Create, Delete, DeleteCollection, Get, List, Patch, Update, Watch}
	if k == core.Namespaces.Kind {
		verbs = slices.DeleteFunc(verbs, func(verb string) bool { return verb == DeleteCollection })
	}
	return Resource{GVR: k.GVR(), GVK: k.GVK, Namespaced: k.Namespaced, Verbs: verbs, Stored: k}
}

func subresources(parent Resource) []Resource {
	var all []Resource
	add := func(name string, gvk schema.GroupVersionKind, verbs ...string) {
		sub := parent
		sub.Subresource, sub.GVK, sub.Verbs = name, gvk, verbs
		all = append(all, sub)
	}
	switch v1 := corev1.SchemeGroupVersion; parent.Stored {
	case core.Pods.Kind:
		add(Attach, v1.WithKind("PodAttachOptions"), Create, Get)
		add(Binding, v1.WithKind("Binding"), Create)
		add(Ephemeral, parent.GVK, Get, Patch, Update)
		add(Eviction, policyv1.SchemeGroupVersion.WithKind("Eviction"), Create)
		add(Exec, v1.WithKind("PodExecOptions"), Create, Get)
		add(Log, parent.GVK, Get)
		add(PortForward, v1.WithKind("PodPortForwardOptions"), Create, Get)
	case core.Namespaces.Kind:
		add(Finalize, parent.GVK, Update)
	case core.ServiceAccounts.Kind:
		add(Token, authenticationv1.SchemeGroupVersion.WithKind("TokenRequest"), Create)
	case apps.Deployments.Kind, apps.ReplicaSets.Kind, apps.StatefulSets.Kind:
		add(Scale, autoscalingv1.SchemeGroupVersion.WithKind("Scale"), Get, Patch, Update)
	}
	if parent.Stored.PrepareStatus != nil {
		add(Status, parent.GVK, Get, Patch, Update)
	}
	return all
}

func reviews() []Resource {
	review := func(gv schema.GroupVersion, plural, name string) Resource {
		return Resource{GVR: gv.WithResource(plural), GVK: gv.WithKind(name), Verbs: []string{Create}}
	}
	authn, authz := authenticationv1.SchemeGroupVersion, authorizationv1.SchemeGroupVersion
	local := review(authz, "localsubjectaccessreviews", "LocalSubjectAccessReview")
	local.Namespaced = true
	return []Resource{
		review(authn, "selfsubjectreviews", "SelfSubjectReview"),
		review(authn, "tokenreviews", "TokenReview"),
		local,
		review(authz, "selfsubjectaccessreviews", "SelfSubjectAccessReview"),
		review(authz, "selfsubjectrulesreviews", "SelfSubjectRulesReview"),
		review(authz, "subjectaccessreviews", "SubjectAccessReview"),
	}
}
