package rollout

import (
	"wake/projections"
	"wake/schemas/event"
	"wake/schemas/report"
)

// conclude finds the outcome. The next turn settles it; until there is one, the workload's status tells.
func (r *Rollout) conclude() error {
	last := r.head
	for turn, err := range r.log.Turns(r.after(r.start.ID)) {
		if err == nil {
			err = r.endWith(turn)
		}
		if err != nil || r.Outcome == report.RolloutCompleted {
			return err
		}
		last = max(r.End.Event-1, r.start.ID)
		break
	}
	stored, err := r.storedAt(last)
	if err != nil {
		return err
	}
	s, err := r.read(stored)
	switch r.Stalled = s.stalled; {
	case r.End != nil:
	case s.stalled:
		r.Outcome = report.RolloutStalled
	case s.paused:
		r.Outcome = report.RolloutPaused
	default:
		r.Outcome = report.RolloutProgressing
	}
	return err
}

func (r *Rollout) endWith(turn projections.Turn) error {
	end, s, err := r.version(turn.Seq)
	switch {
	case err != nil:
		return err
	case turn.Type == event.Deleted:
		r.Outcome = report.RolloutDeleted
	case turn.Type == event.RolloutCompleted && s.revision == r.Revision:
		r.Outcome = report.RolloutCompleted
	default: // Going back from a template that never got a ReplicaSet starts nothing, and completes the revision before.
		r.Outcome = report.RolloutSuperseded
		if end, err = r.requestOf(end); err != nil {
			return err
		}
	}
	r.End = new(stepOf(end))
	return nil
}
