package probe

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Schedule says where a probe starts from.
type Schedule struct {
	// Started is when the container started. initialDelaySeconds counts from it.
	Started time.Time
	// Passing is the verdict to begin with.
	Passing bool
	// Eager adds quick tries until the first success. Their failures do not count.
	Eager bool
}

// Report is the state of a probe after a try.
type Report struct {
	// Passing is the verdict, after thresholds.
	Passing bool
	// Failure is why this try failed, if it did.
	Failure string
	// Exhausted is set once failureThreshold tries in a row have failed, until one succeeds.
	Exhausted bool
}

// Watch probes until ctx ends. It reports each change of verdict, and each failure but those of eager tries.
func Watch(ctx context.Context, p *corev1.Probe, t Target, s Schedule, report func(Report)) {
	pace := newPace(p, s, time.Now())
	tally := tally{probe: p, passing: s.Passing}
	for sleepUntil(ctx, pace.next) {
		began := time.Now()
		err := try(ctx, p, t)
		if ctx.Err() != nil {
			return
		}
		if !pace.advance(began, time.Now(), err == nil) {
			continue
		}
		if changed := tally.add(err); changed || err != nil {
			report(tally.report(err))
		}
	}
}

// tally turns tries into a verdict.
type tally struct {
	probe               *corev1.Probe
	passing             bool
	successes, failures int32 // in a row
}

// add counts a try, and reports whether it changed the verdict.
func (t *tally) add(err error) bool {
	was := t.passing
	switch {
	case err == nil:
		t.successes, t.failures = t.successes+1, 0
		t.passing = t.passing || t.successes >= t.probe.SuccessThreshold
	case !errors.Is(err, errUnknown):
		t.successes, t.failures = 0, t.failures+1
		t.passing = t.passing && !t.exhausted()
	}
	return t.passing != was
}

func (t *tally) exhausted() bool { return t.failures >= max(t.probe.FailureThreshold, 1) }

func (t *tally) report(err error) Report {
	r := Report{Passing: t.passing, Exhausted: t.exhausted()}
	if err != nil {
		r.Failure = err.Error()
	}
	return r
}

// sleepUntil reports false if ctx ends first.
func sleepUntil(ctx context.Context, when time.Time) bool {
	timer := time.NewTimer(time.Until(when))
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
