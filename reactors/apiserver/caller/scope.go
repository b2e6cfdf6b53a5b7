package caller

import (
	"context"

	"k8s.io/apiserver/pkg/authentication/user"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// MayRead reports whether the caller may see an object, which they may if they can list its kind there or get it.
// A subject with no name stands for all of them, which only a list shows.
func (c *Caller) MayRead(ctx context.Context, s event.Subject) bool {
	return c.MayList(ctx, s) || (s.Name != "" && c.May(ctx, Right{Verb: "get", Subject: s}))
}

// MayList reports whether the caller may see every object of the same kind and namespace as s.
// Unlike MayRead, it remembers one verdict for all of them, so it suits a pass over many objects.
func (c *Caller) MayList(ctx context.Context, s event.Subject) bool {
	s.Name = ""
	return c.May(ctx, Right{Verb: "list", Subject: s})
}

// RequireScope refuses a question about something of which the caller may read nothing, since an empty answer would
// mislead. A scope is an object, or a subject that leaves out the name and perhaps the resource or the namespace.
func (c *Caller) RequireScope(ctx context.Context, catalog *kind.Catalog, scope event.Subject) error {
	switch {
	case scope.Name != "" && c.MayRead(ctx, scope):
		return nil
	case scope.Name != "":
		return c.Require(ctx, Right{Verb: "get", Subject: scope})
	case scope.Resource != "":
		return c.Require(ctx, Right{Verb: "list", Subject: scope})
	case scope.Namespace == "" && c.User.GetName() != user.Anonymous:
		return nil
	}
	for _, k := range catalog.All() {
		if k.Namespaced && c.MayList(ctx, k.Subject(scope.Namespace, "")) {
			return nil
		}
	}
	return c.ForbidAll(scope.Namespace)
}

// ForbidAll is the error for a caller who may list nothing in a namespace or, given "", in the whole cluster.
func (c *Caller) ForbidAll(namespace string) error {
	return c.forbid(Right{Verb: "list", Subject: event.Subject{Resource: logResource, Namespace: namespace}}, "any resource")
}
