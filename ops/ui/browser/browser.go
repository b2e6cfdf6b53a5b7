// Package browser drives headless Chromium, for the tests and the benchmark of the page.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// patience is how long a page may take to come to what a test expects, on a machine that is busy.
const patience = 2 * time.Minute

// Tab is a new browser's only one. An exception in its page, or a breach of the page's policy, fails the test.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Open starts the Chromium or Chrome on PATH, which ends with the test.
func Open(t testing.TB) *Tab {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("font-render-hinting", "none"), chromedp.Flag("disable-lcd-text", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		listening.Wait()
	})
	tab := &Tab{t, ctx}
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("cannot start Chromium, which \"make test\" installs: %v", err)
	}
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			// The page expects some refusals, and says so itself.
			if err == nil && (m.IsException() || m.Type == chromedp.ConsoleError) && m.Source != "network" {
				t.Errorf("the page complained, at %.60s:%d: %s", m.URL, m.Line, m.Text)
			}
		}
	})
	tab.Resize(1280, 800)
	return tab
}

// For gives the same tab to a subtest.
func (tab *Tab) For(t testing.TB) *Tab { return &Tab{t, tab.ctx} }

func run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatal(err)
	}
	return result
}

// Visit loads a URL afresh, even if only its fragment is new.
func (tab *Tab) Visit(url string) {
	tab.t.Helper()
	run(tab, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(url)))
}

// Eval gives the value of a JavaScript expression, as a string. Each %s in it is an argument, as a literal.
func (tab *Tab) Eval(expression string, args ...any) string {
	tab.t.Helper()
	literals := make([]any, len(args))
	for i, arg := range args {
		literals[i], _ = json.Marshal(arg) // they are strings and numbers
	}
	script := "(async () => String(await (" + fmt.Sprintf(expression, literals...) + ")))()"
	return run(tab, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
}

// Until waits for an expression to be true.
func (tab *Tab) Until(expression string, args ...any) {
	tab.t.Helper()
	for deadline := time.Now().Add(patience); tab.Eval("!!("+expression+")", args...) != "true"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tab.t.Fatalf("never true: %s, with %q; the page at %s says:\n%s", expression, args, tab.Eval("location"), tab.Eval("document.body.innerText"))
		}
	}
}

// finding takes a selector and words, and gives the first such element that has them all in its text or its label.
const finding = `[...document.querySelectorAll(%s)].find(e => %s.every(w => (e.textContent + e.ariaLabel).includes(w)))`

// Await waits for an element that has all those words.
func (tab *Tab) Await(selector string, words ...string) {
	tab.t.Helper()
	tab.Until(finding, selector, append([]string{}, words...))
}

// Click waits for such an element, and activates it.
func (tab *Tab) Click(selector string, words ...string) {
	tab.t.Helper()
	tab.Until(`(e => e && (e.focus(), e.click(), true))(`+finding+`)`, selector, append([]string{}, words...))
}

// Press types keys, as chromedp's package kb names them.
func (tab *Tab) Press(keys ...string) {
	tab.t.Helper()
	run(tab, chromedp.KeyEvent(strings.Join(keys, "")))
}

// Drag moves the mouse across an element, from one fraction of its width to another.
func (tab *Tab) Drag(selector string, from, to float64) {
	tab.t.Helper()
	var box struct{ X, Y, Width, Height float64 }
	if err := json.Unmarshal([]byte(tab.Eval(`JSON.stringify(document.querySelector(%s).getBoundingClientRect())`, selector)), &box); err != nil {
		tab.t.Fatal(err)
	}
	y := box.Y + box.Height/2
	run(tab, chromedp.DragAndDropXY(box.X+from*box.Width, y, box.X+to*box.Width, y))
}

// Resize sets the size of the window.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	run(tab, chromedp.EmulateViewport(width, height))
}

// Prefer sets the system's colour scheme, "light" or "dark".
func (tab *Tab) Prefer(scheme string) {
	tab.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		tab.t.Fatal(err)
	}
}

// Screenshot gives the whole page as a PNG.
func (tab *Tab) Screenshot() []byte {
	tab.t.Helper()
	return run(tab, chromedp.FullScreenshot(100))
}
