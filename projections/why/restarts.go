package why

import (
	"slices"
	"strings"

	"wake/projections"
	"wake/projections/diagnosis"
	"wake/schemas/event"
	"wake/schemas/report"
)

// restarts lists at least as many of a pod's latest as were asked for, and at least one, oldest first.
func (in *inquiry) restarts(made, last event.Seq) (listed []report.Restart, err error) {
	for seq, err := range in.log.Restarts(projections.Query{Subject: in.Subject, After: made, Through: last, NewestFirst: true}) {
		if err != nil {
			return nil, err
		}
		told, err := in.restartsAt(seq)
		if err != nil {
			return nil, err
		}
		if listed = append(listed, told...); len(listed) >= in.Restarts {
			break
		}
	}
	slices.Reverse(listed)
	return listed, nil
}

// restartsAt describes the restarts that one event told of.
func (in *inquiry) restartsAt(seq event.Seq) (told []report.Restart, err error) {
	start, err := in.versionAt(in.Subject, seq)
	if err != nil {
		return nil, err
	}
	before, err := in.versionAt(in.Subject, seq-1)
	if err != nil {
		return nil, err
	}
	for _, again := range start.runs() {
		if again.RestartCount <= before.run(again.Name).RestartCount {
			continue
		}
		exit, err := in.exitBefore(start, before, again)
		if err != nil {
			return nil, err
		}
		r := describe(start, exit, again)
		if r.Root, err = in.brief(exit.Root); err != nil {
			return nil, err
		}
		told = append(told, r)
	}
	return told, nil
}

// exitBefore finds where the log told of the end of the run before a restart. That is the start itself if the node
// was cut off, and told of both at once.
func (in *inquiry) exitBefore(start, before *version, again run) (*version, error) {
	hasExited := func(v *version) bool {
		r := v.run(again.Name)
		return v.UID == in.uid && r.RestartCount == again.RestartCount-1 && r.exit() != nil
	}
	switch {
	case !hasExited(before):
		return start, nil
	case start.Cause == before.ID:
		return before, nil
	case start.Cause != 0:
		if cause, err := in.versionAt(in.Subject, start.Cause); err != nil || (cause != nil && hasExited(cause)) {
			return cause, err
		}
	}
	return in.firstWhere(before, hasExited)
}

func describe(start, exit *version, again run) report.Restart {
	r := report.Restart{
		ID: start.ID, Time: start.Time, Container: again.Name, Count: again.RestartCount,
		Exit: exit.ID, Reason: "ended, and its node did not say how",
	}
	ended := again.LastState.Terminated
	if exit != start {
		ended = exit.run(again.Name).exit()
	}
	if ended != nil {
		r.ExitCode, r.Reason = ended.ExitCode, diagnosis.Exit(ended)
	}
	// The node knows more than a status holds, such as a failed probe, but names only one container in an event.
	if own, ok := strings.CutPrefix(exit.Data.Reason, "container "+again.Name+" "); ok && exit != start {
		r.Reason = own
	}
	return r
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
