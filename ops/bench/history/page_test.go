package history

import (
	"context"
	"io"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"wake/ops/ui"
	"wake/ops/ui/browser"
	"wake/schemas/report"
)

// painted gives the milliseconds from the start of the navigation until a frame with lanes in it has been drawn.
const painted = `new Promise(done => requestAnimationFrame(function look() {
	document.querySelector(".lane") ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look)
}))`

// BenchmarkPage measures the first view of `wake ui`, on a log whose every event is in the stretch that it shows.
func BenchmarkPage(b *testing.B) {
	for _, size := range sizes() {
		b.Run("events="+size.String(), func(b *testing.B) {
			c := grown(b, size).Client("", "")
			ctx, stop := context.WithCancel(b.Context())
			defer stop()
			invitations := make(chan string, 2)
			go func() {
				must(0, ui.Serve(ctx, ui.Options{Cluster: c, Listen: "127.0.0.1:0", Invite: func(url string, _ bool) { invitations <- url }}))
			}()
			invitation, tab := <-invitations, browser.Open(b)
			origin, _, _ := strings.Cut(invitation, "?")
			tab.Visit(invitation + "#/event?id=1") // not the timeline, so that the first to be measured finds no block cached

			summarize(b, "draw the first view", func() (time.Duration, int) {
				tab.Visit(origin + "#/timeline?last=3650d") // a kept log may be older than the usual hour
				return must(time.ParseDuration(tab.Eval(painted) + "ms")), must(strconv.Atoi(tab.Eval(`document.querySelectorAll(".lane").length`)))
			})
			tab.Visit("about:blank")
			ask := func(route string, query url.Values) func() int {
				return func() int {
					answer := must(c.Get(ctx, route, query))
					defer answer.Close()
					return int(must(io.Copy(io.Discard, answer)))
				}
			}
			measure(b, "sum up the timeline", ask(report.TimelineRoute, url.Values{"from": {"1"}}))
			measure(b, "search it", ask(report.TimelineRoute, url.Values{"from": {"1"}, "text": {"app-7"}}))
			measure(b, "open its busiest lane", ask(report.TimelineRoute, url.Values{"from": {"1"}, "open": {"deployments.apps/default/hello"}}))
			measure(b, "map a past moment", ask(report.MapRoute, url.Values{"at": {(size / 2).String()}}))
		})
	}
}
