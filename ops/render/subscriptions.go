package render

import (
	"cmp"
	"strings"
	"time"

	"wake/ops/terminal"
	"wake/schemas/report"
	"wake/schemas/subscription"
)

// Subscribed shows a new subscription, and what its receiver needs.
func Subscribed(page *terminal.Page, s *report.Subscribed) {
	place := "the whole cluster"
	if s.Namespace != "" {
		place = "namespace " + s.Namespace
	}
	page.Linef("Subscribed %s to %s in %s, after event %d.", s.Name, cmp.Or(strings.Join(s.Types, ", "), "all events"), place, s.After)
	if !s.Covers(subscription.AllResources) {
		page.Linef("It covers what you may list there: %s.", strings.Join(s.Resources, ", "))
	}
	page.Line()
	if s.NATS == nil {
		page.Linef("Requests to %s are signed with this secret, which is shown only now:", s.Webhook)
		page.Line(terminal.Bold.Text("  %s", s.SigningSecret))
		return
	}
	page.Linef("The token is shown only now. Save the certificate below as ca.crt, and pull with any NATS client:")
	page.Line(terminal.Bold.Text("  export NATS_URL=%s NATS_CA=ca.crt", s.NATS.URL))
	page.Line(terminal.Bold.Text("  export NATS_TOKEN=%s", s.NATS.Token))
	page.Line(terminal.Bold.Text("  nats consumer next %s %s", s.NATS.Stream, s.NATS.Consumer))
	page.Line()
	for line := range strings.Lines(s.NATS.CA) {
		page.Linef("%s", strings.TrimSpace(line))
	}
}

// Subscriptions shows how each subscription fares.
func Subscriptions(page *terminal.Page, all []report.Subscription) {
	styles := map[report.SubscriptionState]terminal.Style{
		report.SubscriptionActive: terminal.Green, report.SubscriptionRetrying: terminal.Yellow, report.SubscriptionStopped: terminal.Red,
	}
	rows := [][]terminal.Span{headings("NAME", "CREATOR", "NAMESPACE", "TYPES", "TO", "STATE", "DELIVERED", "LAG", "LAST ERROR")}
	for _, s := range all {
		failure := "-"
		if s.LastError != nil {
			failure = s.LastError.Message + " (since " + s.LastError.Since.In(page.Zone).Format(time.DateTime) + ")"
		}
		rows = append(rows, []terminal.Span{
			{Text: s.Name}, {Text: terminal.Word(s.Creator)}, {Text: cmp.Or(s.Namespace, "*")}, {Text: cmp.Or(strings.Join(s.Types, ","), "*")},
			{Text: terminal.Word(cmp.Or(s.Webhook, "nats"))}, styles[s.State].Text("%s", s.State),
			terminal.Plain.Text("%d", s.Delivered), terminal.Plain.Text("%d", s.Lag), {Text: failure},
		})
	}
	page.Table("", rows)
	for _, s := range all {
		if m := s.Missed; m != nil {
			page.Line(terminal.Yellow.Text("%s missed events %d to %d, which were trimmed first; the archives have them.", s.Name, m.After+1, m.Through))
		}
	}
}

// Unsubscribed shows where a subscription ended, which is where another can take over.
func Unsubscribed(page *terminal.Page, s *report.Subscription) {
	page.Linef("Unsubscribed %s, which had delivered everything up to event %d.", s.Name, s.Position)
}
