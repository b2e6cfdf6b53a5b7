package render_test

import (
	"strings"
	"testing"
	"time"

	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/report"
	"wake/schemas/subscription"
)

func TestASubscriptionTakesOneLineWhateverItsCreatorIsCalled(t *testing.T) {
	var out strings.Builder
	page := terminal.NewPage(&out)
	page.Zone = time.UTC
	render.Subscriptions(page, []report.Subscription{
		{Name: "audit", Creator: "a\nb\x1b", State: report.SubscriptionActive, Delivered: 7},
		{
			Name: "hook", Creator: "vera", Selection: subscription.Selection{Namespace: "team", Types: []string{"PodReady", "PodFailed"}},
			Webhook: "https://example.com", State: report.SubscriptionRetrying, Lag: 3,
			LastError: &report.DeliveryError{Message: "no answer", Since: time.Unix(60, 0)},
		},
	})
	const want = `NAME   CREATOR     NAMESPACE  TYPES               TO                   STATE     DELIVERED  LAG  LAST ERROR
audit  "a\nb\x1b"  *          *                   nats                 active    7          0    -
hook   vera        team       PodReady,PodFailed  https://example.com  retrying  0          3    no answer (since 1970-01-01 00:01:00)
`
	if out.String() != want {
		t.Errorf("got:\n%s", &out)
	}
}
