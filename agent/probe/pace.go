package probe

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The gap between eager tries is a share of the time waited so far, so a container is seen to be up at most that
// share late, and one that never comes up costs a few dozen extra tries in all.
const (
	eagerShare = 4
	// A command costs far more than a connection, and takes that CPU from the container that is starting.
	leastGap, leastExecGap = 5 * time.Millisecond, 40 * time.Millisecond
)

// pace decides when to try. Regular tries are a period apart, and eager ones fill the time between them.
type pace struct {
	next    time.Time
	regular time.Time // the next try whose failure counts
	period  time.Duration

	eager      bool
	eagerSince time.Time
	leastGap   time.Duration
}

func newPace(p *corev1.Probe, s Schedule, now time.Time) *pace {
	delay, period := seconds(p.InitialDelaySeconds), seconds(max(p.PeriodSeconds, 1))
	if !s.Eager {
		// Not at once, even with no delay: a process that has only just started has not failed.
		first := onBeat(s.Started.Add(max(delay, period)), period, now)
		return &pace{next: first, regular: first, period: period}
	}
	first := s.Started.Add(delay)
	if first.Before(now) {
		first = now
	}
	// A starting container gets the whole of initialDelaySeconds + failureThreshold × periodSeconds.
	eager := &pace{next: first, regular: first.Add(period), period: period, eager: true, eagerSince: first, leastGap: leastGap}
	if p.Exec != nil {
		eager.leastGap = leastExecGap
	}
	return eager
}

// advance plans the try after one that ran from began to now, and reports whether that one counts.
func (p *pace) advance(began, now time.Time, succeeded bool) (counts bool) {
	counts = succeeded || !began.Before(p.regular)
	if p.eager && succeeded {
		p.eager, p.regular = false, began
	}
	if counts {
		// A try that outlasts the period is followed by the next at once, but the missed ones are not made up.
		p.regular = onBeat(p.regular.Add(p.period), p.period, now.Add(-p.period))
	}
	p.next = p.regular
	if soon := now.Add(max(now.Sub(p.eagerSince)/eagerShare, p.leastGap)); p.eager && soon.Before(p.regular) {
		p.next = soon
	}
	return counts
}

// onBeat is the first of beat, beat+period, beat+2×period… that is after limit.
func onBeat(beat time.Time, period time.Duration, limit time.Time) time.Time {
	if beat.After(limit) {
		return beat
	}
	return limit.Add(period - limit.Sub(beat)%period)
}
