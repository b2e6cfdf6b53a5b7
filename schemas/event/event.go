// Package event defines the envelope of everything on Wake's log.
//
// One NATS message is one Event, a structured CloudEvents 1.0 document. The format is permanent:
// fields may be added, but none is removed or changes its meaning. event.schema.json describes it
// for programs in other languages, and docs/events.md for people.
package event

import (
	"encoding/json"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Constants of the envelope.
const (
	SpecVersion = "1.0"   // of CloudEvents
	Format      = 1       // of Wake's envelope
	TypePrefix  = "wake." // starts every Event.Type
)

// Seq is a position on the log. The first event is 1; 0 means none.
// It is a string in JSON, because CloudEvents' integers have only 32 bits.
type Seq uint64

// ParseSeq reads a sequence in decimal, which is also the form of a resourceVersion.
func ParseSeq(text string) (Seq, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a sequence number", text)
	}
	return Seq(n), nil
}

func (s Seq) String() string { return strconv.FormatUint(uint64(s), 10) }

// MarshalText implements encoding.TextMarshaler.
func (s Seq) MarshalText() ([]byte, error) { return strconv.AppendUint(nil, uint64(s), 10), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Seq) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSeq(string(text))
	return err
}

// Event is one immutable fact.
type Event struct {
	SpecVersion string           `json:"specversion"`
	ID          Seq              `json:"id"`
	Source      string           `json:"source"`
	Time        metav1.MicroTime `json:"time"`
	Type        string           `json:"type"`
	Subject     Subject          `json:"subject"`
	UID         types.UID        `json:"uid,omitempty"`
	Actor       string           `json:"actor"`
	// Cause is the event that made this one necessary. A request or a surprise has none.
	Cause Seq `json:"cause,omitempty"`
	// Root is the root of Cause, or else ID.
	Root Seq `json:"root"`
	// DecisionEnd is the last of the events that were committed atomically with this one.
	DecisionEnd Seq `json:"decisionend"`
	// Epoch counts the leaders that the log has had.
	Epoch  uint32 `json:"epoch"`
	Format int    `json:"format"`
	// PrevHash is the hash of the previous message as stored; for the first, all zeros.
	PrevHash Hash `json:"prevhash"`
	Data     Data `json:"data"`
}

// Op is what an event does to its subject, and all that a fold looks at.
type Op string

// The operations.
const (
	Put    Op = "put"
	Delete Op = "delete"
	Note   Op = "note"
)

// Data is an event's payload.
type Data struct {
	Op     Op     `json:"op"`
	Reason string `json:"reason,omitempty"`
	// Request is set if an API request made the event, and Decision if a reactor did.
	Request  *Request  `json:"request,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	Notices  []Notice  `json:"notices,omitempty"`
	// Admission is set if a webhook changed the object, or a webhook or policy annotated the write.
	Admission *Admission `json:"admission,omitempty"`
	// Claims are the unique values that the object holds from now on, such as a node port.
	Claims []string `json:"claims,omitempty"`
	// Sealed holds the confidential fields, which Object then lacks.
	Sealed *Sealed `json:"sealed,omitempty"`
	// Forgotten are the ids of sealing keys that are destroyed once this event is on the log.
	Forgotten []string `json:"forgotten,omitempty"`
	// Trim is set on a LogTrimmed event.
	Trim *Trim `json:"trim,omitempty"`
	// Object is the whole object after a put, and its last state in a delete. A note has none.
	Object json.RawMessage `json:"object,omitempty"`
}

// Request records the API request behind an event.
type Request struct {
	Verb        string `json:"verb"`
	Subresource string `json:"subresource,omitempty"`
	// Address is the peer of the connection, never a forwarded header.
	Address string `json:"address,omitempty"`
	// Impersonator is who authenticated, if that is not the actor.
	Impersonator string `json:"impersonator,omitempty"`
	// Hints are what the client said about itself. Nothing vouches for them.
	Hints Hints `json:"hints,omitzero"`
}

// Hints are a client's claims about itself.
type Hints struct {
	UserAgent    string `json:"userAgent,omitempty"`
	Command      string `json:"command,omitempty"`
	FieldManager string `json:"fieldManager,omitempty"`
}

// Decision records a reactor's whole input and a digest of its output, so that it can be run again and checked.
type Decision struct {
	Reactor     string           `json:"reactor"`
	Version     int              `json:"version"`
	Key         string           `json:"key,omitempty"`
	View        Seq              `json:"view"`
	Time        metav1.MicroTime `json:"time"`
	Observation json.RawMessage  `json:"observation,omitempty"`
	// Digest covers the changes as the reactor made them, before admission.
	Digest Hash `json:"digest"`
}

// Notice is one line of what `kubectl describe` shows under Events.
type Notice struct {
	Warning bool   `json:"warning,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Regarding is the object that shows the line. In a change not yet committed, zero means the changed object.
	Regarding Reference `json:"regarding"`
	// FieldPath narrows Regarding, as in spec.containers{web}.
	FieldPath string `json:"fieldPath,omitempty"`
	// Timing is on the notice of a container's start, if the agent that reports it also made it.
	Timing *Timing `json:"timing,omitempty"`
}

// Reference names one incarnation of an object.
type Reference struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
}

// Sealed is ciphertext, and what is needed to find its key.
type Sealed struct {
	Algorithm  string `json:"algorithm"`
	KeyID      string `json:"keyId"`
	Ciphertext []byte `json:"ciphertext"`
}

// NodeActorPrefix starts the actor of every event that a node's agent makes; the node's name follows.
const NodeActorPrefix = "system:node:"
