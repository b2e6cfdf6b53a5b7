package compare

import "wake/projections/delta"

// What stands in for a confidential value. They say nothing of it, not even its length, but that it changed.
const (
	hidden       = "(hidden)"
	hiddenBefore = "(hidden, old value)"
	hiddenAfter  = "(hidden, new value)"
)

// mask hides the data and the annotations of two versions of a Secret, either of which may be nil. If one side's are
// forgotten it drops the other's, which would otherwise seem to have been added or removed.
func mask(before, after delta.Object, forgotten bool) {
	oldMetadata, _ := before["metadata"].(map[string]any)
	newMetadata, _ := after["metadata"].(map[string]any)
	maskMember(before, after, "data", forgotten)
	maskMember(oldMetadata, newMetadata, "annotations", forgotten)
}

func maskMember(before, after map[string]any, name string, forgotten bool) {
	if forgotten {
		delete(before, name)
		delete(after, name)
		return
	}
	was, _ := before[name].(map[string]any)
	is, _ := after[name].(map[string]any)
	changed := map[string]bool{}
	for key, old := range was {
		value, kept := is[key]
		changed[key], was[key] = kept && value != old, hidden
	}
	for key := range is {
		if is[key] = hidden; changed[key] {
			was[key], is[key] = hiddenBefore, hiddenAfter
		}
	}
}
