package projections_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"wake/events"
	"wake/projections"
	"wake/schemas/event"
)

func TestAPastViewIsTheOneThatWasLive(t *testing.T) {
	s := randomScript(6, 150)
	p := fold(t, &script{})
	var live []string
	for _, m := range s.messages {
		must(t, p.Apply([]*events.Message{m}))
		live = append(live, dump(t, p.View()))
	}
	for i, want := range live {
		v, err := p.ViewAt(t.Context(), event.Seq(i+1))
		must(t, err)
		if got := dump(t, v); got != want {
			t.Fatalf("at %d:\ngot  %s\nwant %s", i+1, got, want)
		}
		later := min(i+9, len(live)-1)
		v, err = p.Advance(t.Context(), v, event.Seq(later+1))
		must(t, err)
		if got := dump(t, v); got != live[later] {
			t.Fatalf("from %d to %d:\ngot  %s\nwant %s", i+1, later+1, got, live[later])
		}
	}
}

func TestAListOfThePastStopsWhenItsReaderDoes(t *testing.T) {
	s := randomScript(7, 100)
	p := fold(t, s)
	for seq := range event.Seq(100) {
		all, _ := stateAt(t, p, seq+1, projections.Span{Prefix: "pods/"})
		moment := p.At(seq + 1)
		for _, last := range all {
			for record, err := range moment.Records(projections.Span{Prefix: "pods/"}) {
				if must(t, err); record.Subject.String() == last {
					break // the runtime panics if the list goes on
				}
			}
		}
		moment.Close()
	}
}

func TestAMomentIsResolvedOrGivenTheRange(t *testing.T) {
	p := fold(t, randomScript(1, 20))
	for when, want := range map[event.When]event.Seq{
		{Seq: 20}: 20, {Time: epoch.Add(3 * time.Second)}: 3, {Time: epoch.Add(3*time.Second - 1)}: 2, {Time: time.Now()}: 20,
	} {
		if got, err := p.Resolve(when); got != want || err != nil {
			t.Errorf("%s is %d (%v), want %d", when, got, err, want)
		}
	}
	for when, want := range map[event.When]string{
		{Seq: 21}: "event 21 is in the future", {Time: time.Now().Add(time.Hour)}: "is in the future",
		{}: "event 0 is before", {Time: epoch}: "2026-01-01T00:00:00Z is before",
	} {
		if _, err := p.Resolve(when); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "1 to 20, from 2026-01-01T00:00:01Z") {
			t.Errorf("%s gives %v, want %s", when, err, want)
		}
	}
}

func TestAnAuditFindsAProjectionThatIsNotTheLogs(t *testing.T) {
	s := randomScript(8, 60)
	p := fold(t, s)
	for name, c := range map[string]struct {
		log     []*events.Message
		differs bool
	}{
		"its own log":    {s.messages, false},
		"another":        {randomScript(9, 60).messages, true},
		"a shorter":      {s.messages[:59], true},
		"a longer":       {randomScript(8, 61).messages, true},
		"one with a gap": {slices.Delete(slices.Clone(s.messages), 30, 31), true},
	} {
		err := p.Audit(nil, func(_ events.Range, apply func([]*events.Message) error) error { return apply(c.log) })
		if _, differs := errors.AsType[*projections.MismatchError](err); differs != c.differs || (!differs && err != nil) {
			t.Errorf("against %s: %v", name, err)
		}
	}
}
