package probe_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/probe"
)

// story is a container whose command's result depends on the time since it started.
type story struct {
	probe    corev1.Probe
	schedule probe.Schedule
	age      time.Duration // of the container when watching begins
	command  func(ctx context.Context, at time.Duration) (code int, err error)
}

// watch plays a story on a fake clock until the container is that old.
func (s story) watch(t *testing.T, until time.Duration) (reports []string, tries []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now().Add(-s.age)
		ctx, cancel := context.WithDeadline(t.Context(), started.Add(until+time.Nanosecond))
		defer cancel()
		s.schedule.Started, s.probe.Exec = started, &corev1.ExecAction{Command: []string{"check"}}
		target := probe.Target{Exec: func(ctx context.Context, _ []string) ([]byte, int, error) {
			tries = append(tries, time.Since(started))
			code, err := s.command(ctx, time.Since(started))
			return nil, code, err
		}}
		probe.Watch(ctx, &s.probe, target, s.schedule, func(r probe.Report) {
			line := fmt.Sprint(time.Since(started), " ", map[bool]string{true: "passing", false: "failing"}[r.Passing])
			if r.Failure != "" {
				line += " !"
			}
			if r.Exhausted {
				line += " exhausted"
			}
			reports = append(reports, line)
		})
	})
	return reports, tries
}

func healthy(from, to time.Duration) func(context.Context, time.Duration) (int, error) {
	return func(_ context.Context, at time.Duration) (int, error) {
		if from <= at && at < to {
			return 0, nil
		}
		return 1, nil
	}
}

func TestVerdicts(t *testing.T) {
	const second, never = time.Second, time.Hour
	standard := corev1.Probe{PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 3}
	delayed, doubtful, patient := standard, standard, standard
	delayed.InitialDelaySeconds, doubtful.SuccessThreshold, patient.TimeoutSeconds = 15, 3, 25
	starting, live := probe.Schedule{Eager: true}, probe.Schedule{Passing: true}
	hang := func(ctx context.Context, _ time.Duration) (int, error) { <-ctx.Done(); return 0, ctx.Err() }
	absent := func(context.Context, time.Duration) (int, error) { return 0, errors.New("executable file not found") }

	for name, c := range map[string]struct {
		story
		want []string
	}{
		"eager tries find a quick starter, and their failures are not reported": {
			story{probe: standard, schedule: starting, command: healthy(100*time.Millisecond, never)},
			[]string{"120ms passing"}},
		"eager tries do not spend the failure threshold": {
			story{probe: standard, schedule: starting, command: healthy(never, never)},
			[]string{"10s failing !", "20s failing !", "30s failing ! exhausted", "40s failing ! exhausted", "50s failing ! exhausted"}},
		"the initial delay holds for eager tries": {
			story{probe: delayed, schedule: starting, command: healthy(0, never)},
			[]string{"15s passing"}},
		"the initial delay comes on top of the failure threshold": {
			story{probe: delayed, schedule: starting, command: healthy(never, never)},
			[]string{"25s failing !", "35s failing !", "45s failing ! exhausted", "55s failing ! exhausted"}},
		"successes towards a threshold are a period apart": {
			story{probe: doubtful, schedule: starting, command: healthy(0, never)},
			[]string{"20s passing"}},
		"after the first success every failure counts": {
			story{probe: standard, schedule: starting, command: healthy(0, 25*second)},
			[]string{"0s passing", "30s passing !", "40s passing !", "50s failing ! exhausted"}},
		"a success forgives earlier failures": {
			story{probe: standard, schedule: live, command: healthy(25*second, 35*second)},
			[]string{"10s passing !", "20s passing !", "40s passing !", "50s passing !"}},
		"a liveness probe waits out its delay": {
			story{probe: delayed, schedule: live, command: healthy(0, 0)},
			[]string{"15s passing !", "25s passing !", "35s failing ! exhausted", "45s failing ! exhausted", "55s failing ! exhausted"}},
		"an adopted container keeps its beat, and missed tries are not made up": {
			story{probe: standard, schedule: live, age: 33 * second, command: healthy(0, 0)},
			[]string{"40s passing !", "50s passing !"}},
		"a try that hangs fails at its timeout": {
			story{probe: standard, schedule: live, age: 45 * second, command: hang},
			[]string{"51s passing !"}},
		"a try that outlasts the period is followed by the next": {
			story{probe: patient, schedule: live, command: hang},
			[]string{"35s passing !"}},
		"a command that cannot be run is reported but kills nothing": {
			story{probe: standard, schedule: live, age: 15 * second, command: absent},
			[]string{"20s passing !", "30s passing !", "40s passing !", "50s passing !"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got, _ := c.watch(t, 55*second); !slices.Equal(got, c.want) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestEagerTriesBackOffToThePeriod(t *testing.T) {
	broken := story{probe: corev1.Probe{PeriodSeconds: 10}, schedule: probe.Schedule{Eager: true}, command: healthy(0, 0)}
	_, tries := broken.watch(t, 100*time.Second)
	want := []time.Duration{60 * time.Second, 70 * time.Second, 80 * time.Second, 90 * time.Second, 100 * time.Second}
	if len(tries) > 50 || !slices.Equal(tries[len(tries)-len(want):], want) {
		t.Errorf("%d tries: %v", len(tries), tries)
	}
}
