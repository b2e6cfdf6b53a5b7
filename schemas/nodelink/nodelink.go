// Package nodelink is the protocol between a node's agent and a server: JSON requests and replies over NATS.
//
// An agent publishes only under Up and subscribes only under Down, and NATS enforces that, so a request's subject tells
// the server which node it is from. The agent is never in the log's account. It reads through Open and Sync, which pass on
// only what its node may see, and writes through Commit, which checks each change.
package nodelink

import (
	"encoding/json"
	"net/url"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
)

const root = event.NodesRoot

// Up starts every subject on which a node publishes.
func Up(node string) string { return event.NodeUp(node) }

// Down starts every subject to which a node subscribes.
func Down(node string) string { return event.NodeDown(node) }

// Inbox starts the subjects on which a node gets its replies.
func Inbox(node string) string { return event.NodeInbox(node) }

// Method is what a request asks for, and the last token of its subject.
type Method string

// The methods, with their requests and replies.
const (
	Open        Method = "open"         // OpenRequest, Update
	Sync        Method = "sync"         // SyncRequest, Update
	Commit      Method = "commit"       // []Change, the last event's sequence
	Token       Method = "token"        // TokenRequest, its status
	Heartbeat   Method = "heartbeat"    // nothing; no reply
	Routed      Method = "routed"       // the sequence that the node's rules reflect; no reply
	AwaitRouted Method = "await-routed" // a sequence; an empty reply once every live node's rules reflect it
)

// RequestsFor matches every node's requests of one method.
func RequestsFor(m Method) string { return root + "*.up." + string(m) }

// RequestSubject is where a node sends a request.
func RequestSubject(node string, m Method) string { return Up(node) + "." + string(m) }

// ParseRequestSubject is the inverse of RequestSubject.
func ParseRequestSubject(subject string) (node string, m Method, err error) {
	token, method, _ := strings.Cut(strings.TrimPrefix(subject, root), ".up.")
	node, err = url.PathUnescape(token)
	return node, Method(method), err
}

// DialSubject is where a server asks a node to open a tunnel. The message is the tunnel's id.
func DialSubject(node string) string { return Down(node) + ".dial" }

// TunnelSubjects are the two directions of one tunnel.
func TunnelSubjects(node, id string) (up, down string) {
	return Up(node) + ".tunnel." + event.Token(id), Down(node) + ".tunnel." + event.Token(id)
}

// Reply answers any request.
type Reply[T any] struct {
	Result T      `json:"result,omitzero"`
	Error  string `json:"error,omitempty"`
	// Stale says that a commit failed only because the agent's view is out of date.
	Stale bool `json:"stale,omitempty"`
}

// SyncPatience is how long a server holds a Sync for which it has nothing, before it replies with an empty update.
const SyncPatience = 30 * time.Second

// OpenRequest starts a session, ends any other of the node's, and asks for the first update.
// An agent that may have missed a reply opens a new session.
type OpenRequest struct {
	Session string `json:"session"`
	// Held is what the agent has, which is not sent again.
	Held []Sum `json:"held,omitempty"`
}

// SyncRequest asks for the rest of a session's update, or for the next.
type SyncRequest struct {
	Session string `json:"session"`
}

// MaxHeld keeps an OpenRequest well within a message. An agent that has more entries drops the rest.
const MaxHeld = 100_000

// Sum is a server's digest of an entry. It goes by content and not by sequence, so it means the same to any leader,
// after any absence, and after a restore has used sequences again.
type Sum uint64

// Update is how the node's part of the state differs at Seq from the last update or, for the first, from what it held.
// Changes to one object are coalesced, so the server keeps no more for a slow node than a set of names.
type Update struct {
	Seq event.Seq `json:"seq"`
	// More says that the update goes on in the next reply, and is not to be acted on before its end.
	More    bool            `json:"more,omitempty"`
	Entries []Entry         `json:"entries,omitempty"`
	Gone    []event.Subject `json:"gone,omitempty"`
	// Outdated ends a first update. Those held entries are gone, unless it has replaced them.
	Outdated []Sum `json:"outdated,omitempty"`
}

// Entry is an object with what the log says of its past.
type Entry struct {
	Sum    Sum             `json:"sum"`
	Facts  json.RawMessage `json:"facts"`
	Object json.RawMessage `json:"object"`
}

// Change is one write that an agent asks for.
type Change struct {
	Verb     string               `json:"verb"`
	Resource string               `json:"resource"`
	Object   json.RawMessage      `json:"object"`
	Options  metav1.DeleteOptions `json:"options,omitzero"`
	Type     string               `json:"type,omitempty"`
	Cause    event.Seq            `json:"cause,omitempty"`
	Reason   string               `json:"reason,omitempty"`
	Notices  []event.Notice       `json:"notices,omitempty"`
}

// TokenRequest asks for a service-account token bound to one of the node's pods.
type TokenRequest struct {
	Pod  event.Subject                     `json:"pod"`
	UID  types.UID                         `json:"uid"`
	Spec authenticationv1.TokenRequestSpec `json:"spec"`
}
