package view

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// Fold applies one event about an object of kind k. It reports false if that changed nothing,
// as with a note on an object that is gone.
func (e *Editor) Fold(k *kind.Kind, ev *event.Event) (Change, bool, error) {
	change := Change{Kind: k, Subject: ev.Subject, Old: e.Lookup(ev.Subject)}
	switch {
	case ev.Data.Op == event.Put:
		obj, err := Decode(k, ev.Data.Object)
		if err != nil {
			return change, false, err
		}
		change.New = &Any{obj, &Facts{Kind: k, Subject: ev.Subject, Version: ev.ID, Claims: ev.Data.Claims}}
		mark(change.New, change.Old, ev)
		e.Set(change.New)
	case change.Old == nil:
		return change, false, nil
	case ev.Data.Op == event.Delete:
		e.Remove(ev.Subject)
		e.Bury(NewTombstone(change.Old, ev.ID))
	default:
		change.New = noted(change.Old, ev)
		e.Set(change.New)
	}
	return change, true, nil
}

// Decode gives a stored object as a server's view holds it, without what no reactor reads.
func Decode(k *kind.Kind, stored []byte) (kind.Object, error) {
	obj, err := k.Decode(stored)
	if err != nil {
		return nil, err
	}
	obj.SetManagedFields(nil)
	if k.Trim != nil {
		k.Trim(obj)
	}
	return obj, nil
}

// Whole reports whether Decode leaves out nothing of a stored object. What reactors make has no managed fields.
func Whole(k *kind.Kind, stored []byte) bool {
	return k.Trim == nil && !k.Sealed && !k.Custom && !bytes.Contains(stored, []byte(`"managedFields":`))
}

// NewTombstone is what remains of an entry that event seq deleted.
func NewTombstone(last *Any, seq event.Seq) *Tombstone {
	t := &Tombstone{Subject: last.Subject, UID: last.Object.GetUID(), Node: last.Kind.Node(last.Object), Marks: last.Marks, Deleted: seq}
	if controller := metav1.GetControllerOfNoCopy(last.Object); controller != nil {
		t.Controller = controller.UID
	}
	return t
}

func mark(next, old *Any, ev *event.Event) {
	marks, id := &next.Marks, ev.ID
	if old == nil {
		*marks = Marks{Created: id, Origin: ev.Cause, Spec: id, Template: id, Scale: id, Ready: id, Labels: id, Owners: id}
	} else {
		*marks, next.Notes = old.Marks, old.Notes
		is, was := next.Kind.Facets(next.Object), next.Kind.Facets(old.Object)
		for seq, same := range map[*event.Seq]bool{
			&marks.Spec:     alike(is.Spec, was.Spec) && !resealed(next.Kind, ev),
			&marks.Template: alike(is.Template, was.Template),
			&marks.Scale:    alike(is.Scale, was.Scale),
			&marks.Ready:    alike(is.Ready, was.Ready),
			&marks.Progress: alike(is.Progress, was.Progress),
			&marks.Options:  alike(is.Options, was.Options),
			&marks.Labels:   maps.Equal(next.Object.GetLabels(), old.Object.GetLabels()),
			&marks.Owners:   alike(next.Object.GetOwnerReferences(), old.Object.GetOwnerReferences()),
		} {
			if !same {
				*seq = id
			}
		}
	}
	if marks.Deleting == 0 && next.Object.GetDeletionTimestamp() != nil {
		marks.Deleting = id
	}
}

// resealed reports whether a put may have changed an object's sealed data, which counts as its spec.
// A view cannot compare that, so it takes the word of the event's type, which was chosen in the clear.
func resealed(k *kind.Kind, ev *event.Event) bool {
	if !k.Sealed {
		return false
	}
	switch strings.TrimPrefix(ev.Type, event.TypePrefix) {
	case event.SecretMetadataUpdated, event.Released, k.GVK.Kind + event.DeletionRequested:
		return false
	}
	return true
}

// alike tries the plain comparison first because it is several times faster, and nearly always settles it.
func alike(a, b any) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }

func noted(old *Any, ev *event.Event) *Any {
	facts := *old.Facts
	note := Note{Seq: ev.ID, Time: ev.Time.UTC(), Type: strings.TrimPrefix(ev.Type, event.TypePrefix), Reason: ev.Data.Reason}
	facts.Notes = append(slices.Clone(facts.Notes[max(0, len(facts.Notes)-MaxNotes+1):]), note)
	return &Any{old.Object, &facts}
}
