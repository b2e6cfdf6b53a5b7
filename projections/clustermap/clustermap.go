// Package clustermap tells where the pods were at a moment, and which of them each Service sent traffic to.
package clustermap

import (
	"context"
	"errors"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"wake/projections"
	"wake/projections/health"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// maxObjects is how many of each kind a map holds.
const maxObjects = 2000

// Question is about the cluster just after an event, or about one namespace of it.
type Question struct {
	Seq       event.Seq
	Namespace string
	// MayList says which kinds may be shown, in which namespaces.
	MayList func(event.Subject) bool
}

// survey is a question being answered.
type survey struct {
	Question
	log    *projections.Projection
	moment *projections.Moment
	answer *report.Map
}

// Answer makes the map.
func Answer(ctx context.Context, log *projections.Projection, q Question) (*report.Map, error) {
	at, err := log.Time(q.Seq)
	if err != nil {
		return nil, err
	}
	m := &report.Map{
		Seq: q.Seq, Time: at.UTC(), First: max(log.Horizon(), 1), Last: log.Cursor().Seq,
		Nodes: []report.MapNode{}, Pods: []report.MapPod{}, Services: []report.MapService{},
	}
	s := &survey{Question: q, log: log, moment: log.At(q.Seq), answer: m}
	defer s.moment.Close()
	return m, errors.Join(s.nodes(ctx), s.pods(ctx), s.services(ctx), s.neighbours())
}

// each visits the objects of a kind that may be shown. It decodes only those that have changed since the moment.
func (s *survey) each(ctx context.Context, k *kind.Kind, visit func(*projections.Record, kind.Object)) error {
	scope, prefix := event.Subject{Resource: k.Resource()}, k.Resource()+"/"
	if k.Namespaced && s.Namespace != "" {
		scope.Namespace, prefix = s.Namespace, prefix+s.Namespace+"/"
	}
	s.answer.Partial = s.answer.Partial || !s.MayList(scope)
	now, count := s.log.View(), 0
	for record, err := range s.moment.Records(projections.Span{Prefix: prefix}) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if !s.MayList(record.Subject) {
			continue
		}
		if count++; count > maxObjects {
			s.answer.More = true
			break
		}
		if entry := now.Lookup(record.Subject); entry != nil && entry.Version == record.Version {
			visit(record, entry.Object)
		} else if obj, err := k.Decode(record.Object); err != nil {
			return err
		} else {
			visit(record, obj)
		}
	}
	return nil
}

func (s *survey) nodes(ctx context.Context) error {
	return s.each(ctx, core.Nodes.Kind, func(r *projections.Record, node kind.Object) {
		condition, _ := health.Of(node)
		s.answer.Nodes = append(s.answer.Nodes, report.MapNode{Name: r.Subject.Name, Version: r.Version, Condition: condition})
	})
}

func (s *survey) pods(ctx context.Context) error {
	return s.each(ctx, core.Pods.Kind, func(r *projections.Record, pod kind.Object) {
		condition, _ := health.Of(pod)
		s.answer.Pods = append(s.answer.Pods, report.MapPod{Subject: r.Subject, Version: r.Version, Node: core.Pods.Node(pod), Condition: condition})
	})
}

func (s *survey) services(ctx context.Context) error {
	endpoints := map[event.Subject][]discoveryv1.Endpoint{}
	err := s.each(ctx, discovery.EndpointSlices.Kind, func(r *projections.Record, slice kind.Object) {
		service := core.Services.Subject(r.Subject.Namespace, slice.GetLabels()[discoveryv1.LabelServiceName])
		endpoints[service] = append(endpoints[service], slice.(*discoveryv1.EndpointSlice).Endpoints...)
	})
	return errors.Join(err, s.each(ctx, core.Services.Kind, func(r *projections.Record, _ kind.Object) {
		service := report.MapService{Subject: r.Subject, Version: r.Version, Pods: []event.Subject{}}
		for _, e := range endpoints[r.Subject] {
			switch {
			case !ptr.Deref(e.Conditions.Ready, true):
			case e.TargetRef == nil || e.TargetRef.Kind != core.Pods.GVK.Kind:
				service.Addresses++
			default:
				service.Pods = append(service.Pods, core.Pods.Subject(r.Subject.Namespace, e.TargetRef.Name))
			}
		}
		slices.SortFunc(service.Pods, event.Subject.Compare)
		service.Pods = slices.Compact(service.Pods) // a pod is in a slice for each set of ports
		s.answer.Services = append(s.answer.Services, service)
	}))
}
