package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"wake/projections/view"
	"wake/reactors/apiserver/caller"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/subscription"
)

var errAccessLost = errors.New("its creator has lost access")

// right is a verb on a subscription or, with no name, on all. No RoleBinding gives one: a webhook makes the server
// send requests, which is not for a namespace's administrator to allow.
func right(verb, name string) caller.Right {
	return caller.Right{Verb: verb, Subject: subscription.Subscriptions.Subject("", name)}
}

func reading(resource, namespace string) caller.Right {
	return caller.Right{Verb: "list", Subject: event.Subject{Resource: resource, Namespace: namespace}}
}

// readable gives the resources that a new subscription covers: those that the caller may list in the namespace or,
// given "", in the whole cluster. They are fixed, so that a lost right stops the subscription, where it would otherwise
// skip events in silence or leave them in a queue.
func readable(ctx context.Context, c *caller.Caller, catalog *kind.Catalog, namespace string) (resources []string, err error) {
	if c.May(ctx, reading(subscription.AllResources, namespace)) {
		return []string{subscription.AllResources}, nil
	}
	for _, k := range catalog.All() {
		if (k.Namespaced || namespace == "") && c.May(ctx, reading(k.Resource(), namespace)) {
			resources = append(resources, k.Resource())
		}
	}
	if len(resources) == 0 {
		return nil, c.ForbidAll(namespace)
	}
	return resources, nil
}

// requireTypes refuses a type that is named after a kind whose events would never come.
func requireTypes(ctx context.Context, c *caller.Caller, catalog *kind.Catalog, s *subscription.Selection) error {
	for _, name := range s.Types {
		k := namesake(catalog, name)
		if k == nil {
			continue
		}
		if !k.Namespaced && s.Namespace != "" {
			return apierrors.NewBadRequest(fmt.Sprintf("%s is in no namespace, so %s needs --all-namespaces", k.GVK.Kind, name))
		}
		if err := c.Require(ctx, reading(k.Resource(), s.Namespace)); err != nil {
			return err
		}
	}
	return nil
}

// namesake finds the kind with the longest name that starts an event type, or nil.
func namesake(catalog *kind.Catalog, eventType string) (found *kind.Kind) {
	eventType = strings.ToLower(strings.TrimPrefix(eventType, event.TypePrefix))
	for _, k := range catalog.All() {
		rest, starts := strings.CutPrefix(eventType, strings.ToLower(k.GVK.Kind))
		if starts && (!k.Custom || isFallback(rest)) && (found == nil || len(k.GVK.Kind) > len(found.GVK.Kind)) {
			found = k
		}
	}
	return found
}

// isFallback reports whether a type ends as those of custom kinds do. RolloutCompleted is not a custom Rollout's.
func isFallback(ending string) bool {
	return slices.ContainsFunc([]string{event.Created, event.Updated, event.DeletionRequested, event.Deleted}, func(fallback string) bool {
		return strings.EqualFold(ending, fallback)
	})
}

// accountUID gives the uid of the service account that has a user's name now, or "" if the name is a person's.
func accountUID(v *view.View, username string) (string, error) {
	if !strings.HasPrefix(username, serviceaccount.ServiceAccountUsernamePrefix) {
		return "", nil
	}
	namespace, name, err := serviceaccount.SplitUsername(username)
	if err != nil {
		return "", err
	}
	account, ok := view.Get(v, core.ServiceAccounts, namespace, name)
	if !ok {
		return "", fmt.Errorf("the service account %s/%s does not exist", namespace, name)
	}
	return string(account.Object.UID), nil
}

// checkAccess gives errAccessLost, with the reason, unless the creator could make the same subscription today.
func (f *feed) checkAccess(ctx context.Context) error {
	creator := f.Spec.Creator
	uid, err := accountUID(f.projection.View(), creator.Name)
	if err == nil && uid != creator.AccountUID {
		err = fmt.Errorf("%s was deleted, and is now another service account", creator.Name)
	}
	c := caller.New(f.config.Authorizer, &user.DefaultInfo{Name: creator.Name, Groups: creator.Groups})
	if err == nil {
		err = c.Require(ctx, right("create", ""))
	}
	for _, resource := range f.Spec.Resources {
		if err == nil {
			err = c.Require(ctx, reading(resource, f.Spec.Namespace))
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errAccessLost, err)
	}
	return nil
}

// awaitAccess waits until the creator has access or, given false, has none, and gives what checkAccess then does.
func (f *feed) awaitAccess(ctx context.Context, wanted bool) error {
	for {
		head := f.projection.Cursor().Seq
		if err := f.checkAccess(ctx); (err == nil) == wanted {
			return err
		}
		if err := f.projection.Await(ctx, head+1); err != nil {
			return err
		}
	}
}
