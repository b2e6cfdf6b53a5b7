package recheck_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"wake/projections/view"
	"wake/reactors/recheck"
	"wake/schemas/event"
	"wake/schemas/report"
)

// overtaken is a log that is trimmed up to event 5 just as the first view is asked for.
type overtaken struct{ horizon event.Seq }

func (o *overtaken) Horizon() event.Seq { return o.horizon }

func (o *overtaken) ViewAt(_ context.Context, seq event.Seq) (*view.View, error) {
	if o.horizon = 5; seq < o.horizon {
		return nil, errors.New("it has been trimmed")
	}
	return view.Empty().Edit().Done(seq), nil
}

func (o *overtaken) Advance(ctx context.Context, _ *view.View, seq event.Seq) (*view.View, error) {
	return o.ViewAt(ctx, seq)
}

func TestACheckThatATrimOvertakesGoesOnWithWhatIsKept(t *testing.T) {
	var checked []event.Seq
	checker := recheck.Checker{Views: &overtaken{}, Tell: func(v report.Verdict) error {
		checked = append(checked, v.View)
		return nil
	}}
	var err error
	for _, seen := range []event.Seq{2, 4, 6, 8} {
		ev := &event.Event{ID: seen + 1, DecisionEnd: seen + 1, Data: event.Data{Decision: &event.Decision{View: seen}}}
		err = errors.Join(err, checker.Add(t.Context(), ev))
	}
	if err = errors.Join(err, checker.Flush(t.Context())); err != nil || !slices.Equal(checked, []event.Seq{6, 8}) {
		t.Errorf("it checked the decisions on the views %v: %v", checked, err)
	}
}
