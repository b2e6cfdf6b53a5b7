package why

import (
	"cmp"
	"slices"
	"strings"

	"wake/projections/diagnosis"
	"wake/schemas/event"
	"wake/schemas/report"
)

// restarts lists as many of a pod's latest as were asked for, and at least one, and counts them all.
func (in *inquiry) restarts(last *version) (listed []report.Restart, total int, err error) {
	limit := max(in.Restarts, 1)
	// Each container's restarts are found newest first, and the container that is furthest behind goes next.
	var heads []*restart
	for _, r := range last.runs() {
		total += max(r.RestartCount, 0)
		head, err := in.latestRestart(last, r.Name)
		if err != nil {
			return nil, 0, err
		}
		heads = append(heads, head)
	}
	for len(listed) < limit {
		if heads = slices.DeleteFunc(heads, func(r *restart) bool { return r == nil }); len(heads) == 0 {
			break
		}
		slices.SortStableFunc(heads, func(a, b *restart) int { return cmp.Compare(b.start.ID, a.start.ID) })
		described, err := in.describe(heads[0])
		if err != nil {
			return nil, 0, err
		}
		listed = append(listed, described)
		if heads[0], err = in.latestRestart(heads[0].before, heads[0].container); err != nil {
			return nil, 0, err
		}
	}
	slices.Reverse(listed)
	return listed, total, nil
}

// restart is where a pod's history tells of one. A node that was cut off may tell of the exit and the start at once.
type restart struct {
	container   string
	start, exit *version
	// before is a version from before the start, where the search for an earlier restart goes on, or nil.
	before *version
}

// latestRestart finds a container's last restart through a version, or gives nil.
func (in *inquiry) latestRestart(through *version, container string) (_ *restart, err error) {
	if through == nil || through.run(container).RestartCount <= 0 {
		return nil, nil
	}
	count, r := through.run(container).RestartCount, &restart{container: container}
	r.start, r.before, err = in.firstWhere(through, func(v *version) bool { return v.run(container).RestartCount >= count })
	if err != nil {
		return nil, err
	}
	hasExited := func(v *version) bool {
		run := v.run(container)
		return run.RestartCount == count-1 && (run.State.Terminated != nil || (run.State.Waiting != nil && run.LastState.Terminated != nil))
	}
	if r.exit = r.start; r.before != nil && hasExited(r.before) {
		r.exit, _, err = in.firstWhere(r.before, hasExited)
		r.before = r.exit
	}
	return r, err
}

func (in *inquiry) describe(r *restart) (described report.Restart, err error) {
	run := r.start.run(r.container)
	described = report.Restart{ID: r.start.ID, Container: r.container, Count: run.RestartCount, Exit: r.exit.ID, Reason: "ended, and its node did not say how"}
	ended := run.LastState.Terminated
	if r.exit != r.start {
		then := r.exit.run(r.container)
		ended = cmp.Or(then.State.Terminated, then.LastState.Terminated)
	}
	if ended != nil {
		described.ExitCode, described.Reason = ended.ExitCode, diagnosis.Exit(ended)
	}
	// The node knows more than a status holds, such as a failed probe, but names only one container in an event.
	if own, ok := strings.CutPrefix(r.exit.Data.Reason, "container "+r.container+" "); ok && r.exit != r.start {
		described.Reason = own
	}
	if described.Time, err = in.log.Time(r.start.ID); err != nil {
		return described, err
	}
	described.Root, err = in.rootOf(r.exit.ID)
	return described, err
}

// restartToExplain is the start if that names the exit as its cause. If it told of weightier news too, such as the
// next crash, it has that one's cause, and the exit is then as far as this restart's chain goes.
func (in *inquiry) restartToExplain(r report.Restart) (event.Seq, error) {
	start, err := in.log.Event(r.ID)
	if err == nil && start.Cause == r.Exit {
		return r.ID, nil
	}
	return r.Exit, err
}
