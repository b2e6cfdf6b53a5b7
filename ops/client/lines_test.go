package client_test

import (
	"strings"
	"testing"
	"time"

	"wake/ops/client"
)

func TestLines(t *testing.T) {
	const head = `{"id":"812","time":"2026-12-25T05:26:31.204117Z","type":"wake.PodScheduled","subject":"pods/default/web",`
	for name, c := range map[string]struct {
		lines       client.Lines
		event, want string
	}{
		"a reactor": {
			client.Lines{Zone: time.UTC}, `"actor":"wake:scheduler","cause":"809","data":{"reason":"n1 fits"}}`,
			"812 2026-12-25 05:26:31.204 809 PodScheduled wake:scheduler pods/web n1 fits",
		},
		"a request": {
			client.Lines{Zone: time.FixedZone("", 3600), Namespaces: true},
			`"actor":"ada","data":{"request":{"verb":"create","subresource":"binding","address":"10.0.0.1:5","impersonator":"admin"}}}`,
			"812 2026-12-25 06:26:31.204 - PodScheduled ada pods/default/web create binding from 10.0.0.1:5, impersonated by admin",
		},
		"text that would forge a line or a column": {
			client.Lines{Zone: time.UTC}, `"actor":"ada pods/other","data":{"reason":"né\n813 \u001b[2J\u202e\u009b"}}`,
			`812 2026-12-25 05:26:31.204 - PodScheduled "ada pods/other" pods/web né\n813 \x1b[2J\u202e\u009b`,
		},
	} {
		line, err := c.lines.Format([]byte(head + c.event))
		if got := strings.Join(strings.Fields(line), " "); err != nil || got != c.want {
			t.Errorf("%s:\ngot  %s (%v)\nwant %s", name, got, err, c.want)
		}
	}
}
