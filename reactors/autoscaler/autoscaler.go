// Package autoscaler keeps the replicas of each HorizontalPodAutoscaler's target in step with its pods' load.
//
// A key is an autoscaler. Its pods' readings, and what the readings before them called for, are not on the log: they
// are the decision's Observation, which a Sensor gathers. A decision goes from the readings to the replicas that they
// call for (demand.go), holds that to the autoscaler's behavior (behavior.go), and writes the status only if it is
// news (status.go).
package autoscaler

import (
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/autoscaling"
	"wake/schemas/event"
)

// Period is how often an autoscaler looks at its pods.
const Period = 15 * time.Second

type autoscaler = view.Entry[*autoscaling.Autoscaler]

// New makes the reactor.
func New(sense func(loop.Key) Observation) loop.Reactor {
	return loop.Sensing(sense, func(o Observation) loop.Reactor {
		return loop.Reactor{Name: "autoscaler", Version: 1, Keys: keys, Decide: func(in loop.Input) loop.Decision { return decide(in, o) }}
	})
}

func keys(v *view.View, c view.Change) (concerned []loop.Key) {
	if c.Kind == autoscaling.HorizontalPodAutoscalers.Kind {
		return []loop.Key{c.Subject}
	}
	if !mayScale(c.Kind) || (c.Old != nil && c.New != nil && lastScaled(c.Old) == lastScaled(c.New)) {
		return nil
	}
	for a := range view.Indexed(v, autoscaling.HorizontalPodAutoscalers, autoscaling.Scaling(c.Kind.GVK.GroupKind(), c.Subject.Namespace, c.Subject.Name)) {
		concerned = append(concerned, a.Subject)
	}
	return concerned
}

func decide(in loop.Input, o Observation) (d loop.Decision) {
	a, ok := view.Get(in.View, autoscaling.HorizontalPodAutoscalers, in.Key.Namespace, in.Key.Name)
	if !ok || a.Marks.Deleting != 0 {
		return d
	}
	if o.Sensed {
		d.WakeBy(in.Now.Add(Period))
	}
	switch r := assess(in, a, o); {
	case r.status.DesiredReplicas != r.status.CurrentReplicas:
		d.Add(r.scale()...)
	case o.Sensed && !r.resting && r.isNews():
		d.Add(r.report())
	}
	return d
}

// review is what one look at an autoscaler comes to.
type review struct {
	loop.Input
	Observation
	autoscaler
	target *target // nil if it cannot be found
	status *autoscalingv2.HorizontalPodAutoscalerStatus
	// wanted is what the load calls for, whatever the bounds and the behavior, and grounds is why.
	wanted  int32
	grounds string
	// cause is 0 if the load alone is.
	cause event.Seq
	// resting says that the last step was too recent for the readings to show its effect.
	resting bool
}

func assess(in loop.Input, a autoscaler, o Observation) *review {
	r := &review{Input: in, Observation: o, autoscaler: a, status: a.Object.Status.DeepCopy()}
	if a.Version == a.Marks.Spec {
		r.cause = a.Marks.Spec
	}
	r.status.DesiredReplicas = r.status.CurrentReplicas
	var err error
	if r.target, err = targetOf(in.View, a.Object); err != nil {
		r.status.CurrentMetrics = nil
		r.set(autoscalingv2.AbleToScale, false, "FailedGetScale", err.Error())
		return r
	}
	current, spec := r.target.replicas, &a.Object.Spec
	r.wanted, r.status.CurrentReplicas, r.status.DesiredReplicas = current, current, current
	r.set(autoscalingv2.AbleToScale, true, "SucceededGetScale", "the target's replicas can be read")
	switch bounded := min(max(current, *spec.MinReplicas), spec.MaxReplicas); {
	case current == 0:
		r.halt("ScalingDisabled", "the target is scaled to 0, which turns its autoscaler off")
	case r.rival() != "":
		r.halt("AmbiguousSelector", fmt.Sprintf("the autoscaler %s has the same target, so neither acts", r.rival()))
	case bounded != current:
		r.wanted, r.status.DesiredReplicas, r.cause = bounded, bounded, max(a.Marks.Spec, lastScaled(r.target.Any))
		r.grounds = fmt.Sprintf("it must have from %d to %d replicas", *spec.MinReplicas, spec.MaxReplicas)
	case r.status.LastScaleTime != nil && a.Marks.Scale > a.Marks.Spec && in.Now.Sub(r.status.LastScaleTime.Time) < Period:
		r.resting = true
	case r.weigh():
		r.status.DesiredReplicas = r.limit(r.stabilize())
	}
	return r
}

// rival names another autoscaler of the same target, if there is one.
func (r *review) rival() string {
	a := r.Object
	term := autoscaling.Scaling(autoscaling.TargetKind(a), a.Namespace, a.Spec.ScaleTargetRef.Name)
	for other := range view.Indexed(r.View, autoscaling.HorizontalPodAutoscalers, term) {
		if other.Subject != r.Subject && other.Marks.Deleting == 0 {
			return other.Subject.Name
		}
	}
	return ""
}

const rescaled = "SucceededRescale"

func (r *review) scale() []loop.Change {
	from, to := r.status.CurrentReplicas, r.status.DesiredReplicas
	r.status.LastScaleTime = new(metav1.NewTime(r.Now.Truncate(time.Second)))
	r.set(autoscalingv2.AbleToScale, true, rescaled, fmt.Sprintf("the target was scaled to %d", to))
	reason := fmt.Sprintf("hpa/%s scales %s from %d to %d, since %s", r.Object.Name, r.target.name(), from, to, r.grounds)
	if to != r.wanted {
		reason += fmt.Sprintf("; that calls for %d, but %s", r.wanted, r.restraint())
	}
	notice := event.Notice{Reason: "SuccessfulRescale", Message: fmt.Sprintf("New size: %d; reason: %s", to, r.grounds)}
	return loop.Together(
		r.target.scale(to).CausedBy(r.cause).Because("%s", reason),
		r.write().As(event.Autoscaled).Because("%s", reason).Noticing(notice),
	)
}
