package definition_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"wake/projections/view"
	"wake/reactors/definition"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/apiextensions"
	"wake/schemas/event"
)

type world struct {
	*looptest.World
	t *testing.T
}

func newWorld(t *testing.T) world { return world{looptest.New(t, definition.New()), t} }

func defining(plural, kind string, shortNames ...string) *apiextensions.Definition {
	return &apiextensions.Definition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "example.com", Scope: apiextensionsv1.ClusterScoped,
			Names:    apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Kind: kind, ShortNames: shortNames},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true}},
		},
	}
}

func backup(name string, finalizers ...string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Backup"}}
	obj.SetName(name)
	obj.SetFinalizers(finalizers)
	return obj
}

// apply writes a definition as the API would, leaving its status as it is.
func (w world) apply(d *apiextensions.Definition) event.Seq {
	if old, ok := view.Get(w.View, apiextensions.CustomResourceDefinitions, "", d.Name); ok {
		d.Status = old.Object.Status
	}
	return w.Put(d)
}

// follows settles the world, and expects the events after cause to be these, each with cause as its root.
func (w world) follows(cause event.Seq, want ...string) {
	w.t.Helper()
	w.Settle()
	var got []string
	for _, ev := range w.Since(cause) {
		name, _, _ := strings.Cut(ev.Subject.Name, ".")
		if got = append(got, strings.TrimPrefix(ev.Type, event.TypePrefix)+" "+name); ev.Root != cause {
			w.t.Errorf("%s has the root %d, want %d", got[len(got)-1], ev.Root, cause)
		}
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("what followed is %q, want %q", got, want)
	}
}

func (w world) hasConditions(plural, want string) {
	w.t.Helper()
	d, _ := view.Get(w.View, apiextensions.CustomResourceDefinitions, "", plural+".example.com")
	var got []string
	for _, c := range d.Object.Status.Conditions {
		got = append(got, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("%s has the conditions %s, want %s", plural, got, want)
	}
}

func TestADefinitionWaitsForANameUntilItsHolderGivesItUp(t *testing.T) {
	for name, giveUp := range map[string]func(world) event.Seq{
		"by going":    func(w world) event.Seq { return w.Delete(defining("backups", "Backup")) },
		"by renaming": func(w world) event.Seq { return w.apply(defining("backups", "Backup", "bu")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.follows(w.apply(defining("backups", "Backup", "bk")), "DefinitionEstablished backups")
			w.follows(w.apply(defining("books", "Book", "bk")), "NamesConflicted books")
			w.hasConditions("books", "NamesAccepted=False/ShortNamesConflict Established=False/NotAccepted")
			cause := giveUp(w)
			w.Settle()
			w.hasConditions("books", "NamesAccepted=True/NoConflicts Established=True/InitialNamesAccepted")
			if last := w.Event(w.View.Seq()); last.Root != cause {
				t.Errorf("%s has the root %d, want %d", last.Type, last.Root, cause)
			}
		})
	}
}

func TestAnEstablishedDefinitionKeepsItsNamesWhenItAsksForOthersThatAreTaken(t *testing.T) {
	w := newWorld(t)
	w.follows(w.apply(defining("backups", "Backup", "bk")), "DefinitionEstablished backups")
	w.follows(w.apply(defining("books", "Book", "bo")), "DefinitionEstablished books")
	w.follows(w.apply(defining("books", "Book", "backup")), "NamesConflicted books")
	w.hasConditions("books", "NamesAccepted=False/ShortNamesConflict Established=True/InitialNamesAccepted")
	w.follows(w.apply(defining("boxes", "Box", "bo")), "NamesConflicted boxes")
	w.follows(w.apply(defining("books", "Book")), "NamesAccepted books", "DefinitionEstablished boxes")
}

// withBackups starts a world whose definition has the finalizer that the API adds at its deletion.
func withBackups(t *testing.T, objects ...*unstructured.Unstructured) (world, *apiextensions.Definition) {
	w, d := newWorld(t), defining("backups", "Backup")
	d.Finalizers = []string{apiextensions.CleanupFinalizer}
	w.Put(d)
	w.Settle()
	for _, obj := range objects {
		w.Put(obj)
	}
	return w, d
}

func TestADeletedDefinitionGoesAfterItsObjects(t *testing.T) {
	w, d := withBackups(t, backup("free"), backup("held", "example.com/hold"))
	asked := w.Delete(d)
	w.follows(asked, "BackupDeleted free", "BackupDeletionRequested held")
	w.Put(backup("held"))
	w.follows(asked, "BackupDeleted free", "BackupDeletionRequested held", "BackupDeleted held", "CustomResourceDefinitionDeleted backups")
}

func TestARefusedDeletionHoldsUpNoOtherObject(t *testing.T) {
	w, d := withBackups(t, backup("a"), backup("b"))
	w.Refuse = func(c loop.Change) error {
		if c.Object.GetName() == "a" {
			return errors.New("it is protected")
		}
		return nil
	}
	w.Delete(d)
	for range 10 {
		w.Settle()
		w.Advance(time.Minute)
	}
	if left := slices.Collect(w.View.OfResource(d.Name)); len(left) != 1 || left[0].Subject.Name != "a" {
		t.Errorf("%d objects are left, want only the protected one", len(left))
	}
}

func TestObjectsDoNotOutliveADefinitionThatWasForcedOut(t *testing.T) {
	w, d := withBackups(t, backup("free"), backup("held", "example.com/hold"))
	w.follows(w.Remove(d), "BackupDeleted free", "BackupUpdated held", "BackupDeleted held")
}
