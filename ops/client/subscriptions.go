package client

import (
	"context"
	"net/http"
	"net/url"

	"wake/schemas/report"
)

// Subscribe makes a subscription to the kubeconfig's namespace, or to all.
func (c *Client) Subscribe(ctx context.Context, request report.SubscribeRequest, allNamespaces bool) (*report.Subscribed, error) {
	scope, err := c.Scope("", allNamespaces)
	if err != nil {
		return nil, err
	}
	request.Namespace = scope.Get("namespace")
	return post[report.Subscribed](ctx, c, report.SubscriptionsRoute, request)
}

// Subscriptions lists those that the user may see.
func (c *Client) Subscriptions(ctx context.Context) ([]report.Subscription, error) {
	var list report.SubscriptionList
	err := c.decode(ctx, http.MethodGet, report.SubscriptionsRoute, nil, nil, &list)
	return list.Items, err
}

// Unsubscribe ends a subscription, and gives its last state.
func (c *Client) Unsubscribe(ctx context.Context, name string) (*report.Subscription, error) {
	ended := &report.Subscription{}
	return ended, c.decode(ctx, http.MethodDelete, report.SubscriptionsRoute, url.Values{"name": {name}}, nil, ended)
}
