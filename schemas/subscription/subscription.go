// Package subscription defines the record of a standing order for events.
//
// The kind is stored like any other, so making and ending one are events. But it is in no catalog, so the Kubernetes
// API cannot reach it: its only writer is the route that records who asked, and nobody can edit it.
package subscription

import (
	"regexp"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Subscriptions is the Subscription kind. RBAC knows it as the resource subscriptions in the group wake.
var Subscriptions = kind.Define[metav1.List](kind.Definition[*Subscription]{
	Names:  kind.Names{GVK: schema.GroupVersionKind{Group: "wake", Version: "v1", Kind: "Subscription"}, Plural: "subscriptions"},
	Traits: kind.Traits{Unviewed: true},
	Rules:  kind.Rules[*Subscription]{Validate: validate},
})

// Subscription says which events go where, and on whose authority.
type Subscription struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// Spec never changes, so a subscription's nth event is always the same one.
type Spec struct {
	Selection `json:",inline"`
	Creator   Creator `json:"creator"`
	// Webhook is nil if the events are pulled over NATS.
	Webhook *Webhook `json:"webhook,omitempty"`
}

// Selection is the events that a subscription delivers.
type Selection struct {
	// Namespace is empty for the whole cluster, and Types for every type.
	Namespace string   `json:"namespace,omitempty"`
	Types     []string `json:"types,omitempty"`
	// Resources are those that the creator could list there when subscribing, or AllResources alone.
	Resources []string `json:"resources"`
	// After is the last event that is too old.
	After event.Seq `json:"after"`
}

// AllResources stands for every resource of every group.
const AllResources = "*.*"

// Covers reports whether a resource is among those selected.
func (s *Selection) Covers(resource string) bool {
	return slices.Contains(s.Resources, AllResources) || slices.Contains(s.Resources, resource)
}

// Creator is the user who subscribed, as the server authenticated them.
type Creator struct {
	Name   string   `json:"name"`
	Groups []string `json:"groups,omitempty"`
	// AccountUID is set for a service account, to tell it from a later one of the same name.
	AccountUID string `json:"accountUID,omitempty"`
}

// Webhook is where events are posted.
type Webhook struct {
	// Origin is the URL's scheme and host. The rest often holds a credential, so the whole is kept only encrypted.
	Origin    string `json:"origin"`
	SealedURL []byte `json:"sealedURL"`
}

// DeepCopyObject implements runtime.Object.
func (s *Subscription) DeepCopyObject() runtime.Object {
	c := *s
	s.DeepCopyInto(&c.ObjectMeta)
	c.Spec.Types, c.Spec.Resources = slices.Clone(s.Spec.Types), slices.Clone(s.Spec.Resources)
	c.Spec.Creator.Groups = slices.Clone(s.Spec.Creator.Groups)
	if hook := s.Spec.Webhook; hook != nil {
		c.Spec.Webhook = &Webhook{hook.Origin, slices.Clone(hook.SealedURL)}
	}
	return &c
}

const maxTypes = 64

var typeName = regexp.MustCompile(`^(wake\.)?[A-Za-z0-9]{1,128}$`)

// The name is a DNS label because it also names a JetStream consumer, and so is a token of NATS subjects.
func validate(s *Subscription) field.ErrorList {
	root := check.ClusterWide(&s.ObjectMeta, apivalidation.NameIsDNSLabel)
	root.Child("spec", "namespace").May(s.Spec.Namespace, validation.IsDNS1123Label)
	if types := root.Child("spec", "types"); types.MaxItems(len(s.Spec.Types), maxTypes) {
		for i, name := range s.Spec.Types {
			if !typeName.MatchString(name) {
				types.Index(i).Invalid(name, "must be an event's type, such as PodScheduled")
			}
		}
	}
	return root.Faults()
}
