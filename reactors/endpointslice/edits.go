package endpointslice

import (
	"maps"
	"reflect"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/view"
)

// edit is one difference between the slices and what they should be.
type edit struct {
	explanation
	// have is the endpoint as slice holds it, or nil if it is to be added.
	have *discoveryv1.Endpoint
	// want is the endpoint as it should be, or nil if it is to be removed.
	want *target
	// slice holds have. In an edit of no endpoint, it is the slice to relabel, or nil to see to the placeholder.
	slice *draft
}

// inPlace reports whether the endpoint changes but stays in its slice.
func (e edit) inPlace() bool {
	return e.have != nil && e.want != nil && samePorts(e.slice.Ports, e.want.ports)
}

func uidOf(e *discoveryv1.Endpoint) types.UID {
	if e.TargetRef == nil {
		return ""
	}
	return e.TargetRef.UID
}

// compare lists the edits that would make the slices right.
func compare(v *view.View, service serviceEntry, drafts []*draft, past memory) []edit {
	edits := compareEndpoints(v, service, drafts, past)
	if len(edits) == 0 && (len(drafts) == 0 || slices.ContainsFunc(drafts, (*draft).empty)) {
		edits = append(edits, edit{explanation: explanation{cause: service.Marks.Spec, reason: "no pod that the Service selects has an address"}})
	}
	want := labelsFor(service.Object)
	for _, d := range drafts {
		if !maps.Equal(d.Labels, want) {
			edits = append(edits, edit{slice: d, explanation: explanation{cause: service.Marks.Labels, reason: "it carries the Service's labels"}})
		}
	}
	for i := range edits {
		edits[i].explanation = past.review(edits[i].explanation)
	}
	return edits
}

func compareEndpoints(v *view.View, service serviceEntry, drafts []*draft, past memory) (edits []edit) {
	wanted := targets(v, service.Object)
	unlisted := make(map[types.UID]*target, len(wanted))
	for _, want := range wanted {
		unlisted[want.pod.Object.UID] = want
	}
	for _, d := range drafts {
		for i := range d.Endpoints {
			have := &d.Endpoints[i]
			want := unlisted[uidOf(have)]
			delete(unlisted, uidOf(have))
			if want == nil {
				edits = append(edits, edit{explainRemoval(v, service, have), have, nil, d})
			} else if !reflect.DeepEqual(have, &want.endpoint) || !samePorts(d.Ports, want.ports) {
				edits = append(edits, edit{explainChange(service, have, want), have, want, d})
			}
		}
	}
	for _, want := range wanted {
		if unlisted[want.pod.Object.UID] != nil {
			edits = append(edits, edit{explanation: explainAddition(service, want, past), want: want})
		}
	}
	return edits
}
