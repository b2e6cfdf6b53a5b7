// Package deputy writes objects on a caller's behalf, with their rights and through admission: to restore them as they
// were, or on a fork of the cluster, to see what would follow.
package deputy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/warning"

	"wake/projections"
	"wake/projections/delta"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// Service is what the routes draw on.
type Service struct {
	Store    *store.Store
	API      *apiserver.Server
	Catalog  *kind.Catalog
	Reactors []loop.Reactor

	planning chan struct{} // holds a token for each plan that is running
}

// Routes gives a handler for each path.
func (s *Service) Routes() map[string]http.Handler {
	s.planning = make(chan struct{}, maxPlans)
	return map[string]http.Handler{
		report.PlanRoute:    caller.JSON(s.API.Authorizer(), http.MethodPost, s.plan),
		report.RestoreRoute: caller.JSON(s.API.Authorizer(), http.MethodPost, s.restore),
	}
}

// deputy writes to one store for one caller.
type deputy struct {
	caller *caller.Caller
	store  *store.Store
	writer *apiserver.Writer
}

// onFork gives a deputy whose writes reach only the returned fork, which must be closed.
func (s *Service) onFork(c *caller.Caller, clock func() time.Time) (*deputy, *projections.Fork, error) {
	forked, fork, err := s.Store.Fork(clock)
	if err != nil {
		return nil, nil, err
	}
	writer, err := s.API.WriterOn(forked)
	if err != nil {
		fork.Close()
		return nil, nil, err
	}
	return &deputy{c, forked, writer}, fork, nil
}

// intent is one object that the caller wants.
type intent struct {
	kind    *kind.Kind
	subject event.Subject
	// version is that of a custom object. If lenient, the fields that its schema lacks are warned of and not refused.
	version string
	lenient bool
	// updateVerb is the right that changing the object takes.
	updateVerb string
	// next gives the object to write over the current one, which may be nil, or nil to leave that as it is.
	next func(ctx context.Context, current kind.Object) (kind.Object, error)
}

// put carries out an intent. The API's refusal of it is a result; any other failure is an error.
func (d *deputy) put(ctx context.Context, i intent) (w report.Write, err error) {
	var warnings warnings
	last, err := d.store.Transact(warning.WithWarningRecorder(ctx, &warnings), func(ctx context.Context) (err error) {
		warnings = nil
		w, err = d.write(ctx, i)
		return err
	})
	switch w.Subject, w.Warnings, w.Event = i.subject, warnings, last; {
	case errors.As(err, new(apierrors.APIStatus)):
		return report.Write{Subject: i.subject, Action: report.Refused, Error: err.Error()}, nil
	case last == 0:
		w.Action = report.Unchanged
	}
	return w, err
}

func (d *deputy) write(ctx context.Context, i intent) (w report.Write, err error) {
	if err := d.caller.Require(ctx, caller.Right{Verb: "get", Subject: i.subject}); err != nil {
		return w, err
	}
	if i.kind.Custom {
		if i, err = d.underDefinition(ctx, i); err != nil {
			return w, err
		}
	}
	current, err := d.store.Get(ctx, i.kind, i.subject)
	if err != nil {
		return w, err
	}
	next, err := i.next(ctx, current)
	if next == nil || err != nil {
		return w, err
	}
	change, right := loop.Change{Verb: loop.VerbUpdate, Kind: i.kind, Object: next}, caller.Right{Verb: i.updateVerb, Subject: i.subject}
	if w.Action = report.Update; current == nil {
		// The API authorizes a creation before it has read the name.
		w.Action, change.Verb, right.Verb, right.Name = report.Create, loop.VerbCreate, "create", ""
	} else {
		next.SetUID(current.GetUID())
		next.SetResourceVersion(current.GetResourceVersion())
	}
	if err := d.caller.Require(ctx, right); err != nil {
		return w, err
	}
	if err := d.writer.ApplyAs(ctx, d.caller.User, change); err != nil || current == nil {
		return w, err
	}
	written, err := d.store.Get(ctx, i.kind, i.subject)
	if err == nil {
		w.Changes, err = changes(i.kind, current, written)
	}
	return w, err
}

// changes lists the fields that differ, without the values of a sealed kind. A side may be nil.
func changes(k *kind.Kind, before, after kind.Object) (_ []report.FieldChange, err error) {
	var encoded [2][]byte
	for i, obj := range []kind.Object{before, after} {
		if obj != nil && err == nil {
			encoded[i], err = k.Encode(obj)
		}
	}
	if err != nil {
		return nil, err
	}
	fields, err := delta.Fields(encoded[0], encoded[1])
	for i := 0; k.Sealed && i < len(fields); i++ {
		fields[i].Old, fields[i].New = nil, nil
	}
	return fields, err
}

// warnings collects what the API would have sent as Warning headers.
type warnings []string

func (w *warnings) AddWarning(_, text string) {
	if !slices.Contains(*w, text) {
		*w = append(*w, text)
	}
}
