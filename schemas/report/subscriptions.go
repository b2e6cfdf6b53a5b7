package report

import (
	"time"

	"wake/schemas/event"
	"wake/schemas/subscription"
)

// SubscriptionsRoute takes a POST of a SubscribeRequest, a GET for a SubscriptionList, and a DELETE with a name.
const SubscriptionsRoute = "/wake/v1/subscriptions"

// SubscribeRequest asks for a subscription, by either a webhook or NATS.
type SubscribeRequest struct {
	Name string `json:"name"`
	// Namespace is empty for the whole cluster, Types for every type, and Since for now.
	Namespace string   `json:"namespace,omitempty"`
	Types     []string `json:"types,omitempty"`
	Since     string   `json:"since,omitempty"`
	Webhook   string   `json:"webhook,omitempty"`
	NATS      bool     `json:"nats,omitempty"`
}

// Subscribed is a new subscription with its secret, which no other answer holds.
type Subscribed struct {
	Subscription
	// SigningSecret verifies a webhook's requests, in the form that Standard Webhooks libraries take.
	SigningSecret string      `json:"signingSecret,omitempty"`
	NATS          *NATSAccess `json:"nats,omitempty"`
}

// NATSAccess is all that a NATS client needs to pull a subscription's events.
type NATSAccess struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	// CA is the certificate, in PEM, that vouches for the server.
	CA       string `json:"ca"`
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
}

// SubscriptionList is the subscriptions that the caller may see, by name.
type SubscriptionList struct {
	Items []Subscription `json:"items"`
}

// Subscription is what was asked for, and how far it has come.
type Subscription struct {
	Name    string    `json:"name"`
	Creator string    `json:"creator"`
	Created time.Time `json:"created"`
	subscription.Selection
	// Webhook is the receiver's scheme and host, or empty for NATS.
	Webhook string            `json:"webhook,omitempty"`
	State   SubscriptionState `json:"state"`
	// Position is the event up to which all that was selected has been acknowledged.
	Position event.Seq `json:"position"`
	// Lag counts the log's events after Position, selected or not.
	Lag uint64 `json:"lag"`
	// Delivered counts the events that have been acknowledged.
	Delivered uint64 `json:"delivered"`
	// Missed is the latest stretch of the log that was trimmed before it could be delivered.
	Missed *Missed `json:"missed,omitempty"`
	// LastError is set unless the state is active.
	LastError *DeliveryError `json:"lastError,omitempty"`
}

// Missed is the events in (After, Through], selected or not. The archives have them.
type Missed struct {
	After   event.Seq `json:"after"`
	Through event.Seq `json:"through"`
}

// SubscriptionState says whether events are flowing.
type SubscriptionState string

// The states.
const (
	SubscriptionActive SubscriptionState = "active"
	// SubscriptionRetrying means that the last try failed.
	SubscriptionRetrying SubscriptionState = "retrying"
	// SubscriptionStopped means that the creator has lost access.
	SubscriptionStopped SubscriptionState = "stopped"
)

// DeliveryError is the latest of a run of failures.
type DeliveryError struct {
	Message string `json:"message"`
	// Since is when the run began.
	Since time.Time `json:"since"`
}
