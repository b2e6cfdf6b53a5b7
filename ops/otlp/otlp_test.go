package otlp_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"wake/ops/otlp"
	"wake/schemas/event"
	"wake/schemas/report"
)

var ids = regexp.MustCompile(`("(?:traceId|spanId|parentSpanId)":")([^"]*)`)

// parse reads OTLP's JSON with OpenTelemetry's own definitions, which refuse an unknown field. It differs from
// protobuf's JSON only in that ids are in hex.
func parse(t *testing.T, encoded []byte) *tracev1.TracesData {
	encoded = ids.ReplaceAllFunc(encoded, func(match []byte) []byte {
		parts := ids.FindSubmatch(match)
		id, err := hex.DecodeString(string(parts[2]))
		if err != nil {
			t.Errorf("%s: %v", match, err)
		}
		return base64.StdEncoding.AppendEncode(bytes.Clone(parts[1]), id)
	})
	data := &tracev1.TracesData{}
	if err := protojson.Unmarshal(encoded, data); err != nil {
		t.Fatalf("%v in %s", err, encoded)
	}
	return data
}

func TestARolloutIsATreeOfSpans(t *testing.T) {
	second := func(n int64) time.Time { return time.Unix(1_800_000_000+n, 0) }
	web := event.Subject{Resource: "deployments.apps", Namespace: "default", Name: "web"}
	request := report.RolloutStep{Event: 7, Time: second(0), Type: "wake.DeploymentRevised", Subject: web, Actor: "bob"}
	encoded, err := json.Marshal(otlp.Rollout(&report.Replay{
		Rollout: report.Rollout{Subject: web, UID: "d", Revision: 2, Request: request, Outcome: report.RolloutStalled, Stalled: true},
		Steps:   []report.RolloutStep{request, {Time: second(2), Type: "wake.Pulling", Subject: event.Subject{Resource: "pods", Namespace: "default", Name: "a"}}},
		NewPods: []report.RolloutPod{{Name: "a", UID: "a", Stages: []report.RolloutSpan{
			{Stage: report.StageScheduling, Start: second(1), End: second(2)}, {Stage: report.StagePull, Start: second(2), End: second(9), Unfinished: true},
		}}},
		OldPods: []report.RolloutPod{{Name: "at-once"}, {Name: "b", UID: "b", Stages: []report.RolloutSpan{{Stage: report.StageStopping, Start: second(3), End: second(4)}}}},
		Until:   second(9),
	}))
	if err != nil {
		t.Fatal(err)
	}
	spans, names := parse(t, encoded).GetResourceSpans()[0].GetScopeSpans()[0].GetSpans(), map[string]string{}
	var got []string
	for _, s := range spans {
		if len(s.GetTraceId()) != 16 || !bytes.Equal(s.GetTraceId(), spans[0].GetTraceId()) || len(s.GetSpanId()) != 8 || names[string(s.GetSpanId())] != "" {
			t.Errorf("the ids of %v are wrong", s)
		}
		names[string(s.GetSpanId())] = s.GetName()
		got = append(got, fmt.Sprintf("%s > %s: %ds, %d events, %s", names[string(s.GetParentSpanId())], s.GetName(),
			(s.GetEndTimeUnixNano()-s.GetStartTimeUnixNano())/1e9, len(s.GetEvents()), s.GetStatus().GetCode()))
	}
	want := []string{
		" > rollout web: 9s, 1 events, STATUS_CODE_ERROR",
		"rollout web > pod a: 8s, 1 events, STATUS_CODE_UNSET", "pod a > scheduling: 1s, 0 events, STATUS_CODE_UNSET", "pod a > pull: 7s, 0 events, STATUS_CODE_UNSET",
		"rollout web > pod b: 1s, 0 events, STATUS_CODE_UNSET", "pod b > stopping: 1s, 0 events, STATUS_CODE_UNSET",
	}
	if !slices.Equal(got, want) || spans[0].GetKind() != tracev1.Span_SPAN_KIND_INTERNAL {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
