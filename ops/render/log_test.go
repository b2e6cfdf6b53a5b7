package render_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/event"
)

func TestAnEventIsOneLine(t *testing.T) {
	const head = `{"id":"812","time":"2026-12-25T05:26:31.204117Z","type":"wake.PodScheduled","subject":"pods/default/web",`
	for name, c := range map[string]struct {
		namespaces  bool
		event, want string
	}{
		"a reactor": {
			false, `"actor":"wake:scheduler","cause":"809","data":{"reason":"n1 fits"}}`, "809 PodScheduled wake:scheduler pods/web n1 fits",
		},
		"a request": {
			true, `"actor":"ada","data":{"request":{"verb":"create","subresource":"binding","address":"10.0.0.1:5","impersonator":"admin"}}}`,
			"- PodScheduled ada pods/default/web create binding from 10.0.0.1:5, impersonated by admin",
		},
		"a request with a reason": {
			false, `"actor":"ada","data":{"reason":"restored as it was at event 59","request":{"verb":"restore","impersonator":"admin"}}}`,
			"- PodScheduled ada pods/web restored as it was at event 59, impersonated by admin",
		},
		"text that would forge a line or a column": {
			false, `"actor":"ada pods/other","data":{"reason":"né\n813 \u001b[2J\u202e\u009b"}}`,
			`- PodScheduled "ada pods/other" pods/web né\n813 \x1b[2J\u202e\u009b`,
		},
	} {
		var ev event.Event
		if err := json.Unmarshal([]byte(head+c.event), &ev); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		log := render.Log{Page: terminal.NewPage(&out), Namespaces: c.namespaces}
		log.Page.Zone = time.FixedZone("", 3600)
		log.Add(&ev)
		want := "SEQ TIME CAUSE TYPE ACTOR OBJECT REASON 812 2026-12-25 06:26:31.204 " + c.want
		if got := strings.Join(strings.Fields(out.String()), " "); got != want || strings.Count(out.String(), "\n") != 2 {
			t.Errorf("%s:\ngot  %s\nwant %s", name, &out, want)
		}
	}
}
