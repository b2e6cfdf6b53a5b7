package logs

import (
	"strings"
	"testing"
	"time"
)

func TestADeletedPodsLogIsReadAsItWas(t *testing.T) {
	s := newStore(t)
	w := begin(t, s, web)
	say(t, w.Stdout(), numbers(1, 5))
	then := time.Now()
	for !time.Now().After(then) {
		continue
	}
	say(t, w.Stdout(), numbers(6, 9))
	must(t, w.Close())
	must(t, s.Retire(web.Pod))

	run, err := s.Find(web)
	must(t, err)
	if got := read(t, s, run, Options{Until: then, Follow: true}); got != numbers(1, 5) {
		t.Errorf("the log was %q", got)
	}
	if got := read(t, s, run, Options{Until: then, Tail: new(int64(2))}); got != numbers(4, 5) {
		t.Errorf("its tail was %q", got)
	}
	if _, err := s.Find(Run{Pod: web.Pod, Container: web.Container, Attempt: 1}); err == nil || !strings.Contains(err.Error(), "is gone") {
		t.Errorf("a run that has no log gives %v", err)
	}
}
