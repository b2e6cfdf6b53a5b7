// Package caller is the user behind a request to one of Wake's own routes: what they ask for, what they may read
// under today's RBAC, and how they are answered.
package caller

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/schemas/core"
	"wake/schemas/event"
)

// Caller is one user. It remembers its verdicts, so work that lasts calls Forget now and then. It is for one goroutine.
type Caller struct {
	User user.Info

	authorizer authorizer.Authorizer
	verdicts   map[Right]bool
}

// Right is a verb on an object or, with no name, on all of a resource in a namespace or, with neither, in the cluster.
type Right struct {
	Verb string
	event.Subject
	Subresource string
}

// Everything is the right to read every resource in every namespace.
var Everything = Right{Verb: "list", Subject: event.Subject{Resource: "*.*"}}

// Anything is the right that it takes to be given the CA's key, whose holder can be anyone.
var Anything = Right{Verb: "*", Subject: Everything.Subject}

// New stands for a user.
func New(rbac authorizer.Authorizer, u user.Info) *Caller {
	return &Caller{User: u, authorizer: rbac, verdicts: map[Right]bool{}}
}

// Forget makes later questions go by the roles as they are then.
func (c *Caller) Forget() { clear(c.verdicts) }

// May reports whether the caller has a right.
func (c *Caller) May(ctx context.Context, r Right) bool {
	if r.Resource == core.Namespaces.Resource() {
		r.Namespace = r.Name // as in the API, where a namespace's own bindings cover it
	}
	allowed, known := c.verdicts[r]
	if !known {
		gr := schema.ParseGroupResource(r.Resource)
		decision, _, _ := c.authorizer.Authorize(ctx, authorizer.AttributesRecord{ // an error comes with no permission
			User: c.User, Verb: r.Verb, ResourceRequest: true,
			APIGroup: gr.Group, Resource: gr.Resource, Subresource: r.Subresource, Namespace: r.Namespace, Name: r.Name,
		})
		allowed = decision == authorizer.DecisionAllow
		c.verdicts[r] = allowed
	}
	return allowed
}

// Require is May, with a Forbidden error for a no.
func (c *Caller) Require(ctx context.Context, r Right) error {
	if c.May(ctx, r) {
		return nil
	}
	what := fmt.Sprintf("resource %q", r.Resource)
	if r.Subresource != "" {
		what = fmt.Sprintf("resource %q", r.Resource+"/"+r.Subresource)
	} else if r == Everything {
		r.Resource, what = logResource, "every resource"
	}
	return c.forbid(r, what)
}

// logResource stands for the whole log in errors.
const logResource = "events.wake"

func (c *Caller) forbid(r Right, what string) error {
	where := "at the cluster scope"
	if r.Namespace != "" {
		where = fmt.Sprintf("in the namespace %q", r.Namespace)
	}
	return apierrors.NewForbidden(schema.ParseGroupResource(r.Resource), r.Name, fmt.Errorf("user %q cannot %s %s %s", c.User.GetName(), r.Verb, what, where))
}
