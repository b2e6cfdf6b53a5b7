package delivery

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/storage"

	"wake/events"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/event"
	"wake/schemas/report"
	"wake/schemas/subscription"
)

const (
	maxSubscriptions = 64
	maxRequest       = 32 << 10
)

// subscribe answers with a new subscription and its secret, once that works.
func (s *Service) subscribe(r *http.Request, c *caller.Caller) (*report.Subscribed, error) {
	ctx := r.Context()
	if err := c.Require(ctx, right("create", "")); err != nil {
		return nil, err
	}
	request, err := readRequest(r)
	if err != nil {
		return nil, err
	}
	sub, err := s.draft(ctx, c, request)
	if err != nil {
		return nil, err
	}
	answer, keys := &report.Subscribed{}, secrets{s.config.ClusterKey, sub.UID}
	if request.NATS {
		url, err := s.config.ListenNATS()
		if err != nil {
			return nil, apierrors.NewServiceUnavailable(err.Error())
		}
		answer.NATS = &report.NATSAccess{URL: url, Token: keys.natsToken(), CA: string(s.config.CA), Stream: events.QueueStream, Consumer: sub.Name}
	} else {
		if sub.Spec.Webhook, err = newWebhook(request.Webhook, keys); err != nil {
			return nil, apierrors.NewBadRequest("webhook: " + err.Error())
		}
		answer.SigningSecret = keys.signingSecret()
	}
	if err := s.admit(ctx, sub); err != nil {
		return nil, err
	}
	f, err := s.find(ctx, sub.Name)
	if err != nil {
		return nil, err
	}
	answer.Subscription = f.report(ctx)
	return answer, nil
}

func readRequest(r *http.Request) (request report.SubscribeRequest, err error) {
	if request, err = caller.Body[report.SubscribeRequest](r, "a subscription", maxRequest); err != nil {
		return request, err
	}
	if request.NATS == (request.Webhook != "") {
		return request, apierrors.NewBadRequest("a subscription needs either a webhook's URL or nats, and not both")
	}
	return request, nil
}

// draft makes the subscription that the caller asks for, but for its webhook, if it is valid and they may have it.
func (s *Service) draft(ctx context.Context, c *caller.Caller, request report.SubscribeRequest) (_ *subscription.Subscription, err error) {
	sub := &subscription.Subscription{ObjectMeta: store.NewMeta(request.Name)}
	spec := &sub.Spec
	spec.Namespace, spec.Types = request.Namespace, request.Types
	if faults := subscription.Subscriptions.Validate(sub); len(faults) > 0 {
		return nil, apierrors.NewInvalid(subscription.Subscriptions.GVK.GroupKind(), sub.Name, faults)
	}
	spec.Creator = subscription.Creator{Name: c.User.GetName(), Groups: c.User.GetGroups()}
	if spec.Creator.AccountUID, err = accountUID(s.config.Store.View(), spec.Creator.Name); err != nil {
		return nil, apierrors.NewForbidden(groupResource, sub.Name, err)
	}
	if spec.Resources, err = readable(ctx, c, s.config.Catalog, spec.Namespace); err != nil {
		return nil, err
	}
	if spec.After, err = s.start(request.Since); err != nil {
		return nil, err
	}
	return sub, requireTypes(ctx, c, s.config.Catalog, &spec.Selection)
}

// start finds the event after which a subscription begins. A moment before the log's first event asks for all that is kept.
func (s *Service) start(since string) (event.Seq, error) {
	projection := s.config.Store.Projection()
	if since == "" {
		return projection.Cursor().Seq, nil
	}
	now := time.Now()
	switch when, err := event.ParseWhen(since, now); {
	case err != nil:
		return 0, apierrors.NewBadRequest("since: " + err.Error())
	case when == event.When{}:
		return projection.Horizon(), nil
	case !when.Time.IsZero() && when.Time.Before(now):
		after, err := projection.Before(when.Time)
		return max(after, projection.Horizon()), err
	default:
		return projection.Resolve(when)
	}
}

// admit appends a subscription, if its name is free and there is room.
func (s *Service) admit(ctx context.Context, sub *subscription.Subscription) error {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	existing, err := stored(s.config.Store.Projection())
	if err != nil {
		return err
	}
	if len(existing) >= maxSubscriptions {
		return apierrors.NewForbidden(groupResource, sub.Name, fmt.Errorf("a cluster has at most %d; end one with `wake unsubscribe`", maxSubscriptions))
	}
	if err = s.storage().Create(ctx, key(sub.Name), sub, nil, 0); storage.IsExist(err) {
		return apierrors.NewAlreadyExists(groupResource, sub.Name)
	}
	return err
}
