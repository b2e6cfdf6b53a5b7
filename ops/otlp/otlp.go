// Package otlp gives a rollout as an OpenTelemetry trace, in the JSON that a collector takes at /v1/traces.
//
// The format's own Go types cannot write it: protobuf's JSON has ids in base64, where OTLP wants them in hex.
package otlp

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// Request is the body of an export.
type Request struct {
	ResourceSpans []resourceSpans `json:"resourceSpans"`
}

type resourceSpans struct {
	Resource   resource     `json:"resource"`
	ScopeSpans []scopeSpans `json:"scopeSpans"`
}

type resource struct {
	Attributes []attribute `json:"attributes"`
}

type scopeSpans struct {
	Scope scope  `json:"scope"`
	Spans []span `json:"spans"`
}

type scope struct {
	Name string `json:"name"`
}

type span struct {
	TraceID      string      `json:"traceId"`
	SpanID       string      `json:"spanId"`
	ParentSpanID string      `json:"parentSpanId,omitempty"`
	Name         string      `json:"name"`
	Kind         int         `json:"kind"`
	Start        int64       `json:"startTimeUnixNano,string"`
	End          int64       `json:"endTimeUnixNano,string"`
	Attributes   []attribute `json:"attributes,omitempty"`
	Events       []spanEvent `json:"events,omitempty"`
	Status       status      `json:"status,omitzero"`
}

type spanEvent struct {
	Time       int64       `json:"timeUnixNano,string"`
	Name       string      `json:"name"`
	Attributes []attribute `json:"attributes"`
}

type status struct {
	Code    int    `json:"code"`
	Message string `json:"message,omitempty"`
}

// Values of the format's enums, which its JSON has as numbers.
const (
	kindInternal = 1
	statusOK     = 1
	statusError  = 2
)

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

type value struct {
	String string `json:"stringValue"`
}

// attributes takes keys and values in turn, and leaves out those that are empty.
func attributes(pairs ...string) (all []attribute) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			all = append(all, attribute{pairs[i], value{pairs[i+1]}})
		}
	}
	return all
}

// The lengths of ids, in bytes.
const (
	traceIDSize = 16
	spanIDSize  = 8
)

// id follows from what it names, so that a rollout that is exported twice is one trace.
func id(size int, parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return hex.EncodeToString(sum[:size])
}

// child makes a span under s. key tells it from its siblings.
func (s *span) child(key any, name string, start, end time.Time) span {
	return span{
		TraceID: s.TraceID, SpanID: id(spanIDSize, s.TraceID, s.SpanID, key), ParentSpanID: s.SpanID,
		Name: name, Kind: kindInternal, Start: start.UnixNano(), End: end.UnixNano(),
	}
}
