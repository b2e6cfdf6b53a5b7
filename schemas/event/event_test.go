package event_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"wake/schemas/event"
)

// The format is for ever: this line must keep decoding, and encoding back to the same bytes.
const frozen = `{"specversion":"1.0","id":"812","source":"wake://0a1b","time":"2026-12-25T05:26:31.204100Z","type":"wake.SecretUpdated",` +
	`"subject":"secrets/default/a","uid":"u1","actor":"ada","cause":"809","root":"803","decisionend":"813","epoch":2,"format":1,` +
	`"prevhash":"00000000000000000000000000000000000000000000000000000000000000ff","data":{"op":"put","reason":"<why>",` +
	`"request":{"verb":"patch","subresource":"status","address":"10.0.0.1:5","impersonator":"admin","hints":{"userAgent":"u","command":"c","fieldManager":"f"}},` +
	`"decision":{"reactor":"r","version":1,"key":"pods/a/b","view":"811","time":"2026-12-25T05:26:31.200000Z","observation":{"cpu":1},` +
	`"digest":"ff00000000000000000000000000000000000000000000000000000000000000"},` +
	`"notices":[{"warning":true,"reason":"R","message":"m","regarding":{"apiVersion":"v1","kind":"Pod","namespace":"a","name":"b","uid":"u2"},"fieldPath":"spec",` +
	`"timing":{"pull":1,"create":2,"network":3,"start":4,"running":5}}],` +
	`"admission":{"mutations":[{"configuration":"c","webhook":"w","paths":["/spec"],"containers":["s"]}],"annotations":{"w/k":"v"}},` +
	`"claims":["node-port/30080"],"sealed":{"algorithm":"AES-256-GCM","keyId":"7","ciphertext":"AAE="},"forgotten":["6"],` +
	`"trim":{"through":"400","hash":"0000000000000000000000000000000000000000000000000000000000000001",` +
	`"digest":"0000000000000000000000000000000000000000000000000000000000000002","parts":["3"],"archive":"/a","server":"n1"},"object":{"kind":"Secret"}}}`

func TestFormatIsFrozen(t *testing.T) {
	var ev event.Event
	if err := json.Unmarshal([]byte(frozen), &ev); err != nil {
		t.Fatal(err)
	}
	if again, err := event.Marshal(&ev); err != nil || string(again) != frozen {
		t.Errorf("encoded again as\n%s (%v), want\n%s", again, err, frozen)
	}
}

func TestSchemaNamesEveryField(t *testing.T) {
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || typ.PkgPath() != "wake/schemas/event" || typ == reflect.TypeFor[event.Subject]() {
			return
		}
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !strings.Contains(event.Schema, `"`+name+`": {`) || !strings.Contains(frozen, `"`+name+`":`) {
				t.Errorf("%s.%s is missing from the schema or from the frozen event", typ.Name(), field.Name)
			}
			check(field.Type)
		}
	}
	check(reflect.TypeFor[event.Event]())
}

func TestSubjects(t *testing.T) {
	for text, nats := range map[string]string{
		"pods/default/web":               "wake.v1._.pods.default.n%2E1",
		"deployments.apps/a-b/web.v2":    "wake.v1.apps.deployments.a-b.n%2E1",
		"leases.coordination.k8s.io/a/b": "wake.v1.coordination%2Ek8s%2Eio.leases.a.n%2E1",
		"nodes/n.1":                      "wake.v1._.nodes._.n%2E1",
		"things/* >_/x":                  "wake.v1._.things.%2A%20%3E%5F.n%2E1",
	} {
		s, err := event.ParseSubject(text)
		if err != nil || s.String() != text || s.NATSSubject("n.1") != nats {
			t.Errorf("%q gives %q and %q (%v), want %q", text, s, s.NATSSubject("n.1"), err, nats)
		}
	}
	for _, text := range []string{"", "pods", "pods/", "/a", "pods//a", "pods/a/", "pods/a/b/c"} {
		if s, err := event.ParseSubject(text); err == nil {
			t.Errorf("%q was read as %#v", text, s)
		}
	}
}

func TestWithVersionChangesOnlyTheObjectsOwn(t *testing.T) {
	const object = `{"data":{"metadata":{"resourceVersion":"1"}},"metadata":{"annotations":{"resourceVersion":"2"},"resourceVersion":"%"},"z":1}`
	got, err := event.WithVersion([]byte(strings.Replace(object, "%", "3", 1)), 812)
	if want := strings.Replace(object, "%", "812", 1); err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	for _, bad := range []string{``, `{}`, `{"metadata":{}}`, `{"metadata":{"name":"a"},"resourceVersion":"1"}`, `[1]`} {
		if got, err := event.WithVersion([]byte(bad), 1); err == nil {
			t.Errorf("%s was stamped as %s", bad, got)
		}
	}
}

func TestParseWhen(t *testing.T) {
	now := time.Date(2026, 1, 2, 15, 0, 0, 0, time.UTC)
	for text, want := range map[string]event.When{
		"812":                         {Seq: 812},
		"2d":                          {Time: now.Add(-48 * time.Hour)},
		"10m":                         {Time: now.Add(-10 * time.Minute)},
		"2026-01-02T16:00:00.5+01:00": {Time: now.Add(time.Second / 2)},
	} {
		if got, err := event.ParseWhen(text, now); err != nil || got.Seq != want.Seq || !got.Time.Equal(want.Time) {
			t.Errorf("%q gives %v (%v), want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-5", "-5m", "d", "-2d", "999999d", "yesterday", "2026-01-02"} {
		if _, err := event.ParseWhen(text, now); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
