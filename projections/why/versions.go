package why

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections"
	"wake/schemas/event"
)

// version is the little of a put or a deletion that a search looks at, which is much quicker to decode than all of it.
type version struct {
	ID, Cause, Root event.Seq
	Time            time.Time
	UID             types.UID
	Data            struct {
		Op     event.Op
		Reason string
		Object struct {
			Status struct{ InitContainerStatuses, ContainerStatuses []run }
		}
	}
}

// run is the part of a container's status that tells of its restarts.
type run struct {
	Name             string
	RestartCount     int
	State, LastState corev1.ContainerState
}

// exit is how the container's latest run ended, or nil if it has not.
func (r run) exit() *corev1.ContainerStateTerminated {
	if r.State.Waiting != nil {
		return r.LastState.Terminated
	}
	return r.State.Terminated
}

func (v *version) runs() []run {
	return slices.Concat(v.Data.Object.Status.InitContainerStatuses, v.Data.Object.Status.ContainerStatuses)
}

// run gives a container's status, or zero.
func (v *version) run(container string) run {
	for _, r := range v.runs() {
		if r.Name == container {
			return r
		}
	}
	return run{}
}

// versionAt finds the latest put or deletion of a name through an event, or gives nil.
func (in *inquiry) versionAt(s event.Subject, seq event.Seq) (*version, error) {
	for stored, err := range in.log.History(projections.Query{Through: seq, Subject: s, NewestFirst: true}) {
		if err != nil {
			return nil, err
		}
		v := &version{}
		// Another kind's status may have any shape, and Unmarshal skips just the part that does not fit.
		if err := json.Unmarshal(stored.Body, v); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
			return nil, fmt.Errorf("reading event %d: %w", stored.Seq, err)
		}
		if v.Data.Op != event.Note {
			return v, nil
		}
	}
	return nil, nil
}

// firstWhere finds the object's version from which on something has held, given one of which it does.
//
// What is sought is most often a few versions back, so it steps that far, and from then on also halves what is left.
func (in *inquiry) firstWhere(known *version, holds func(*version) bool) (*version, error) {
	const nearby = 4
	var floor event.Seq // it did not hold yet just after this event
	for step := 0; ; step++ {
		probe := known.ID - 1
		if step >= nearby && step%2 == 0 {
			probe = floor + (known.ID-floor)/2
		}
		v, err := in.versionAt(in.Subject, probe)
		if err != nil {
			return nil, err
		}
		switch {
		case v != nil && v.UID == in.uid && v.Data.Op == event.Put && holds(v):
			known = v
		case probe == known.ID-1:
			return known, nil
		default:
			floor = probe
		}
	}
}
