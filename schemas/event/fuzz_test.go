package event_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"

	"wake/schemas/event"
)

func FuzzAnEventThatIsReadCanBeWrittenAndReadAgain(f *testing.F) {
	f.Add([]byte(`{"specversion":"1.0","id":"812","time":"2026-12-25T05:26:31.204117Z","type":"wake.PodScheduled","subject":"pods/default/web",` +
		`"cause":"809","root":"803","prevhash":"` + strings.Repeat("0a", 32) + `","data":{"op":"put","claims":["a"],"notices":[{"reason":"R"}],` +
		`"decision":{"reactor":"scheduler","view":"811","observation":{"grace":1}},"object":{"metadata":{"resourceVersion":"812"}}}}`))
	f.Add([]byte(`{"subject":"nodes/n1","data":{"op":"note","request":{"verb":"create","hints":{"userAgent":"<\u2028>"}},"sealed":{}}}`))
	f.Add([]byte(`{"id":"18446744073709551616","subject":"pods//web","prevhash":"0"}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		var first, second event.Event
		if json.Unmarshal(stored, &first) != nil || first.Subject == (event.Subject{}) {
			return
		}
		written, err := event.Marshal(&first)
		if err == nil {
			err = json.Unmarshal(written, &second)
		}
		if again, _ := event.Marshal(&second); err != nil || !bytes.Equal(again, written) {
			t.Errorf("%s became %s: %v", written, again, err)
		}
	})
}

func FuzzStampingChangesOnlyTheVersion(f *testing.F) {
	f.Add([]byte(`{"kind":"Pod","metadata":{"name":"web","resourceVersion":"0"},"spec":{"resourceVersion":"7"}}`))
	f.Add([]byte(`{"data":{"metadata":{"resourceVersion":"1"}}, "metadata" : {"annotations":{"resourceVersion":"\""}, "resourceVersion" : "12" }}`))
	f.Add([]byte(`{"metadata":["resourceVersion",1]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _ = event.WithVersion(text, 812) // anything may fail, and nothing may panic

		var object map[string]any
		if json.Unmarshal(text, &object) != nil {
			return
		}
		metadata, _ := object["metadata"].(map[string]any)
		if _, ok := metadata["resourceVersion"]; !ok {
			return
		}
		before, _ := event.Marshal(object)
		metadata["resourceVersion"] = "812"
		want, _ := event.Marshal(object)
		if got, err := event.WithVersion(before, 812); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s became %s: %v", before, got, err)
		}
	})
}

func FuzzASubjectKeepsItsTextAndItsPlaceInNATS(f *testing.F) {
	f.Add("deployments.apps/default/web", "n1.example.com")
	f.Add("nodes/n1", "")
	f.Add("a.*/> /\x00", "_")
	f.Add("pods//web", "%")
	f.Fuzz(func(t *testing.T, text, node string) {
		subject, err := event.ParseSubject(text)
		if err != nil {
			return
		}
		tokens := strings.Split(subject.NATSSubject(node), ".")
		if subject.String() != text || len(tokens) != 6 || strings.ContainsAny(strings.Join(tokens, ""), "*> \t\r\n{") {
			t.Fatalf("%q reads as %q, and is published at %q", text, subject, tokens)
		}
		if back, err := url.PathUnescape(tokens[5]); err != nil || node != "" && back != node {
			t.Errorf("the node %q became %q", node, tokens[5])
		}
	})
}

func FuzzWhenIsOneThingAndNoAgeLiesAhead(f *testing.F) {
	for _, text := range []string{"812", "0", "2026-01-02T15:04:05.5+02:00", "10m", "7d", "65535d", "65536d", "-1s", "2562047h47m16.854775807s", "1e3", ""} {
		f.Add(text)
	}
	now := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		when, err := event.ParseWhen(text, now)
		if err != nil {
			return
		}
		if when.Seq != 0 && !when.Time.IsZero() {
			t.Errorf("%q is both %d and %s", text, when.Seq, when.Time)
		}
		if !strings.Contains(text, ":") && when.Time.After(now) {
			t.Errorf("the age %q leads to %s", text, when.Time)
		}
	})
}
