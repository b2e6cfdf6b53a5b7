package load

import (
	"bufio"
	"bytes"
	"net/http"
	"sync"
	"testing"
)

// watch is open once this returns, and starts at the present.
type watch struct{ lines *bufio.Reader }

func (s server) watch(u user, selector, since string) watch {
	//nolint:bodyclose // the test's cleanup does
	response := must(u.open(s.t.Context(), http.MethodGet, configMaps+"?watch=true&resourceVersion="+since+"&labelSelector="+selector, nil, 0))
	s.t.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("a watch got %s", response.Status)
	}
	return watch{bufio.NewReader(response.Body)}
}

// take reads so many creations, and reports whether that is what came.
func (w watch) take(creations int) bool {
	for range creations {
		if line, err := w.lines.ReadBytes('\n'); err != nil || !bytes.HasPrefix(line, []byte(`{"type":"ADDED"`)) {
			return false
		}
	}
	return true
}

// audience opens watches that each take so many creations. The function waits until all have.
func (s server) audience(size int, selector string, creations int) (wait func()) {
	var reading sync.WaitGroup
	watcher, since := s.user("watcher"), s.Head()
	for range size {
		w := s.watch(watcher, selector, since)
		reading.Go(func() {
			if !w.take(creations) {
				s.t.Error("a watcher lost its watch")
			}
		})
	}
	return reading.Wait
}

// stall opens a watch that is not read, and writes more than its client's buffers and the server's hold together.
func (s server) stall() (stalled watch, missed int) {
	const creations = 48
	stalled, writer := s.watch(s.user("watcher"), "", s.Head()), s.user("writer")
	for range creations {
		if got := writer.create(s.t.Context(), configMap("large", 256<<10)); got != created {
			s.t.Fatalf("a write got %s", got)
		}
	}
	return stalled, creations
}

func TestOneStalledWatcherInAThousandHoldsUpNobodyAndMissesNothing(t *testing.T) {
	const creations = 20
	s := up(t)
	stalled, missed := s.stall()
	served, writer := s.audience(999, "", creations), s.user("writer")
	for range creations {
		if got := writer.create(t.Context(), configMap("small", 1)); got != created {
			t.Fatalf("a write got %s", got)
		}
	}
	if served(); !stalled.take(missed + creations) {
		t.Error("the stalled watcher could not catch up")
	}
}
