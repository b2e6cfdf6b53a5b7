package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/usage"
	"wake/reactors/autoscaler"
	"wake/reactors/gateway/meter"
	"wake/reactors/loop"
	"wake/schemas/feature"
	"wake/schemas/nodelink"
)

// measure gives a term, which ctx ends with, the means to read its nodes. Nothing is read until someone asks.
func (s *server) measure(ctx context.Context, st *store.Store, d *duties) {
	d.meter, d.load = meter.New(d.nodes.Dial), &autoscaler.Sensor{View: st.View, Now: time.Now}
	if s.features.Has(feature.Metrics) {
		d.load.Read = func(pods []*corev1.Pod) map[types.UID]nodelink.PodUsage { return d.meter.Pods(ctx, pods) }
	}
}

// senseLoad senses nothing once the term has ended.
func (s *server) senseLoad(key loop.Key) autoscaler.Observation {
	if d, leading := s.duties.Peek(); leading {
		return d.load.Sense(key)
	}
	return autoscaler.Observation{}
}

// meters gives nil if metrics are disabled.
func (s *server) meters() usage.Meters {
	if !s.features.Has(feature.Metrics) {
		return nil
	}
	return func(ctx context.Context) (usage.Meter, error) {
		d, err := s.awaitDuties(ctx)
		if err != nil {
			return nil, err
		}
		return d.meter, nil
	}
}
