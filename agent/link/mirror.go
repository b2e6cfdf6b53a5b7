package link

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"wake/projections/view"
	"wake/schemas"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/nodelink"
)

// mirror has the sum of each entry in the view, so that a new session is sent only what differs.
type mirror map[event.Subject]nodelink.Sum

// news is an update, decoded.
type news map[event.Subject]item

// item has no entry if the object is gone.
type item struct {
	entry *view.Any
	sum   nodelink.Sum
}

func (n news) add(update nodelink.Update) error {
	for _, subject := range update.Gone {
		n[subject] = item{}
	}
	for _, encoded := range update.Entries {
		entry, err := decode(encoded)
		if err != nil {
			return err
		} else if entry.Kind != nil {
			n[entry.Subject] = item{entry, encoded.Sum}
		}
	}
	return nil
}

// decode gives an entry with no Kind for one that only a newer server knows.
func decode(encoded nodelink.Entry) (entry *view.Any, err error) {
	entry = &view.Any{Facts: &view.Facts{}}
	if err := event.Unmarshal(encoded.Facts, entry.Facts); err != nil {
		return nil, err
	}
	resource := entry.Subject.Resource
	if entry.Kind = cmp.Or(schemas.Builtin.ByResource(resource), gatewayapi.Kinds.ByResource(resource), nodelink.Kinds.ByResource(resource)); entry.Kind == nil {
		return entry, nil
	}
	entry.Object, err = entry.Kind.Decode(encoded.Object)
	return entry, err
}

func (m mirror) held() []nodelink.Sum {
	return slices.Collect(maps.Values(m))[:min(len(m), nodelink.MaxHeld)]
}

// prune adds to a session's first news that whatever the server has neither vouched for nor sent is gone.
func (m mirror) prune(first news, held, outdated []nodelink.Sum) {
	current := sets.New(held...).Delete(outdated...)
	for subject, sum := range m {
		if _, sent := first[subject]; !sent && !current.Has(sum) {
			first[subject] = item{}
		}
	}
}

// advance applies what is new, and lists it.
func (m mirror) advance(before *view.View, next news, seq event.Seq) (*view.View, []view.Change) {
	editor := before.Edit()
	var changes []view.Change
	for subject, is := range next {
		switch was, had := m[subject]; {
		case is.entry == nil && had:
			old := editor.Remove(subject)
			changes = append(changes, view.Change{Kind: old.Kind, Subject: subject, Old: old})
			delete(m, subject)
		case is.entry != nil && (!had || was != is.sum):
			changes = append(changes, view.Change{Kind: is.entry.Kind, Subject: subject, Old: editor.Set(is.entry), New: is.entry})
			m[subject] = is.sum
		}
	}
	return editor.Done(seq), changes
}
