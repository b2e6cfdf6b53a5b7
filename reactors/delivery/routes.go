package delivery

import (
	"context"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/storage"

	"wake/reactors/apiserver/caller"
	"wake/schemas/report"
	"wake/schemas/subscription"
)

var groupResource = subscription.Subscriptions.GVR().GroupResource()

// Routes gives a handler for each method and path.
func (s *Service) Routes() map[string]http.Handler {
	rbac := s.config.Authorizer
	return map[string]http.Handler{
		"POST " + report.SubscriptionsRoute:   caller.JSON(rbac, http.MethodPost, s.subscribe),
		"GET " + report.SubscriptionsRoute:    caller.JSON(rbac, http.MethodGet, s.list),
		"DELETE " + report.SubscriptionsRoute: caller.JSON(rbac, http.MethodDelete, s.unsubscribe),
	}
}

// list answers with the caller's own subscriptions, and the others that they may read.
func (s *Service) list(r *http.Request, c *caller.Caller) (*report.SubscriptionList, error) {
	ctx := r.Context()
	if err := caller.ParamsOf(r).Done(); err != nil {
		return nil, err
	}
	if c.User.GetName() == user.Anonymous {
		if err := c.Require(ctx, right("list", "")); err != nil {
			return nil, err
		}
	}
	feeds, err := s.settle(ctx)
	list := &report.SubscriptionList{Items: []report.Subscription{}}
	for _, f := range feeds {
		if owns(c, f.Subscription) || c.MayRead(ctx, subscription.Subscriptions.SubjectOf(f)) {
			list.Items = append(list.Items, f.report(ctx))
		}
	}
	return list, err
}

// unsubscribe answers with the subscription as it ended, once its credentials no longer work.
func (s *Service) unsubscribe(r *http.Request, c *caller.Caller) (*report.Subscription, error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	name := p.String("name")
	if err := p.Done(); err != nil {
		return nil, err
	}
	f, err := s.find(ctx, name)
	// Only those who could end it learn that it does not exist.
	if f == nil || !owns(c, f.Subscription) {
		if err := c.Require(ctx, right("delete", name)); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	anyState := func(context.Context, runtime.Object) error { return nil }
	err = s.storage().Delete(ctx, key(name), nil, storage.NewUIDPreconditions(string(f.UID)), anyState, nil, storage.DeleteOptions{})
	if storage.IsNotFound(err) || storage.IsInvalidObj(err) {
		return nil, apierrors.NewNotFound(groupResource, name)
	} else if err != nil {
		return nil, err
	}
	_, err = s.settle(ctx)
	return new(f.report(ctx)), err
}

func owns(c *caller.Caller, sub *subscription.Subscription) bool {
	return c.User.GetName() == sub.Spec.Creator.Name
}

func (s *Service) storage() storage.Interface {
	return s.config.Store.For(subscription.Subscriptions.Kind)
}

func key(name string) string { return "/" + subscription.Subscriptions.Subject("", name).String() }

// find gives the feed of a subscription, or a NotFound error.
func (s *Service) find(ctx context.Context, name string) (*feed, error) {
	feeds, err := s.settle(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(feeds, func(f *feed) bool { return f.Name == name }); i >= 0 {
		return feeds[i], nil
	}
	return nil, apierrors.NewNotFound(groupResource, name)
}

func (f *feed) report(ctx context.Context) report.Subscription {
	now := f.progress.now()
	r := report.Subscription{
		Name: f.Name, Creator: f.Spec.Creator.Name, Created: f.CreationTimestamp.UTC(), Selection: f.Spec.Selection,
		State: report.SubscriptionActive, Position: now.Position, Delivered: now.Delivered, LastError: now.LastError, Missed: now.Missed,
	}
	if head := f.projection.Cursor().Seq; head > now.Position {
		r.Lag = uint64(head - now.Position)
	}
	if f.Spec.Webhook != nil {
		r.Webhook = f.Spec.Webhook.Origin
	}
	// Asked afresh, since a feed that is pausing after a failure has not noticed yet.
	if err := f.checkAccess(ctx); err != nil {
		r.State, r.LastError = report.SubscriptionStopped, following(now.LastError, err, time.Now())
	} else if now.LastError != nil {
		r.State = report.SubscriptionRetrying
	}
	return r
}
