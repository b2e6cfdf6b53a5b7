package history

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// access decides which events a caller may see: those on an object that it names and may get,
// or else those on the objects that it may list.
type access struct {
	authorizer authorizer.Authorizer
	catalog    *kind.Catalog
	user       user.Info
	scope      event.Subject
	verdicts   map[event.Subject]bool
}

func groupResource(resource string) schema.GroupResource { return schema.ParseGroupResource(resource) }

func (a *access) verb() string {
	if a.scope.Name != "" {
		return "get"
	}
	return "list"
}

// admit refuses a request for something of which the caller may read nothing, since an empty answer would mislead.
// It also forgets earlier verdicts, so that a follower whose rights are taken away sees no more.
func (a *access) admit(ctx context.Context) error {
	a.verdicts = map[event.Subject]bool{}
	if a.scope.Resource != "" {
		if a.allows(ctx, a.scope) {
			return nil
		}
		return a.forbid(groupResource(a.scope.Resource), fmt.Sprintf("resource %q", a.scope.Resource))
	}
	if a.scope.Namespace == "" && a.user.GetName() != user.Anonymous {
		return nil
	}
	for _, k := range a.catalog.All() {
		if k.Namespaced && a.allows(ctx, k.Subject(a.scope.Namespace, "")) {
			return nil
		}
	}
	return a.forbid(groupResource("events.wake"), "any resource")
}

func (a *access) forbid(resource schema.GroupResource, what string) error {
	where := "at the cluster scope"
	if a.scope.Namespace != "" {
		where = fmt.Sprintf("in the namespace %q", a.scope.Namespace)
	}
	return apierrors.NewForbidden(resource, a.scope.Name, fmt.Errorf("user %q cannot %s %s %s", a.user.GetName(), a.verb(), what, where))
}

func (a *access) allows(ctx context.Context, s event.Subject) bool {
	s.Name = a.scope.Name
	allowed, known := a.verdicts[s]
	if !known {
		gr := groupResource(s.Resource)
		decision, _, _ := a.authorizer.Authorize(ctx, authorizer.AttributesRecord{ // an error comes with no permission
			User: a.user, Verb: a.verb(), ResourceRequest: true, APIGroup: gr.Group, Resource: gr.Resource, Namespace: s.Namespace, Name: s.Name,
		})
		allowed = decision == authorizer.DecisionAllow
		a.verdicts[s] = allowed
	}
	return allowed
}
