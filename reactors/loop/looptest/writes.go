package looptest

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// User is the actor of what a test does itself.
const User = "test"

// Put creates or replaces an object, status included, as a root event. It returns the latest sequence.
func (w *World) Put(obj kind.Object) event.Seq {
	w.t.Helper()
	return w.PutCausedBy(obj, 0)
}

// PutCausedBy is Put with a cause, for standing in for an agent or another reactor.
func (w *World) PutCausedBy(obj kind.Object, cause event.Seq) event.Seq {
	w.t.Helper()
	c := loop.Change{Kind: w.kindOf(obj), Object: clone(obj), Cause: cause}
	c.Kind.Default(c.Object)
	given := clone(c.Object)
	old := w.View.Lookup(c.Subject())
	if old == nil {
		w.prepareCreate(c)
	} else {
		prepareUpdate(c, old.Object)
	}
	if status := reflect.ValueOf(given).Elem().FieldByName("Status"); status.IsValid() && !status.IsZero() {
		reflect.ValueOf(c.Object).Elem().FieldByName("Status").Set(status)
	}
	w.put(User, c, old)
	return w.View.Seq()
}

// Delete asks for an object's deletion as a user would: finalizers and grace periods hold it. It returns the latest sequence.
func (w *World) Delete(obj kind.Object, options ...metav1.DeleteOptions) event.Seq {
	w.t.Helper()
	c := loop.Delete(w.kindOf(obj), obj)
	if len(options) > 0 {
		c.Options = options[0]
	}
	w.delete(User, c, w.current(c))
	return w.View.Seq()
}

// Remove ends an object at once, as an agent does with a pod that has stopped. It returns the latest sequence.
func (w *World) Remove(obj kind.Object) event.Seq {
	w.t.Helper()
	c := loop.Delete(w.kindOf(obj), obj)
	w.remove(User, c, w.current(c))
	return w.View.Seq()
}

func (w *World) kindOf(obj kind.Object) *kind.Kind {
	w.t.Helper()
	for _, k := range slices.Concat(schemas.Builtin.All(), gatewayapi.Kinds.All()) {
		if reflect.TypeOf(k.New()) == reflect.TypeOf(obj) {
			return k
		}
	}
	if k := w.View.CustomKind(obj.GetObjectKind().GroupVersionKind().GroupKind()); k != nil {
		return k
	}
	w.t.Fatalf("%T is neither built in nor defined", obj)
	return nil
}

func (w *World) current(c loop.Change) *view.Any {
	w.t.Helper()
	entry := w.View.Lookup(c.Subject())
	if entry == nil {
		w.t.Fatalf("cannot %s %s: it does not exist", c.Verb, c.Subject())
	}
	return entry
}

// apply makes one change of a reactor that decided on view seen.
func (w *World) apply(actor string, seen *view.View, c loop.Change) {
	w.t.Helper()
	c.Object = clone(c.Object)
	if c.Verb == loop.VerbCreate {
		if w.View.Lookup(c.Subject()) != nil {
			w.t.Fatalf("%s creates %s, which exists", actor, c.Subject())
		}
		c.Kind.Default(c.Object)
		w.prepareCreate(c)
		w.put(actor, c, nil)
		return
	}
	old := w.current(c)
	if was := seen.Lookup(c.Subject()); was != nil && c.Verb != loop.VerbNote && c.Object.GetResourceVersion() != was.Version.String() {
		w.t.Fatalf("%s changes %s at version %q, but the view has %s", actor, c.Subject(), c.Object.GetResourceVersion(), was.Version)
	}
	switch c.Verb {
	case loop.VerbNote:
		if !old.Repeats(c.Type, c.Reason, w.Now) {
			w.append(actor, c, event.Note)
		}
	case loop.VerbDelete:
		w.delete(actor, c, old)
	default:
		c.Object = updated(c, old.Object)
		w.put(actor, c, old)
	}
}

func (w *World) prepareCreate(c loop.Change) {
	if c.Object.GetUID() == "" {
		c.Object.SetUID(types.UID(fmt.Sprintf("uid-%d", len(w.Log)+1)))
	}
	if c.Object.GetCreationTimestamp().Time.IsZero() {
		c.Object.SetCreationTimestamp(metav1.NewTime(w.Now))
	}
	c.Kind.PrepareCreate(c.Object)
}

func prepareUpdate(c loop.Change, old kind.Object) {
	c.Object.SetUID(old.GetUID())
	c.Object.SetGeneration(old.GetGeneration())
	c.Object.SetCreationTimestamp(old.GetCreationTimestamp())
	c.Object.SetDeletionTimestamp(old.GetDeletionTimestamp())
	c.Object.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	c.Kind.PrepareUpdate(c.Object, clone(old))
}

func updated(c loop.Change, old kind.Object) kind.Object {
	next := clone(old)
	switch c.Verb {
	case loop.VerbUpdate:
		c.Kind.Default(c.Object)
		prepareUpdate(c, old)
		return c.Object
	case loop.VerbUpdateStatus:
		c.Object.SetGeneration(old.GetGeneration())
		c.Kind.PrepareStatus(c.Object, next)
		return c.Object
	case loop.VerbUpdateMetadata:
		next.SetLabels(c.Object.GetLabels())
		next.SetOwnerReferences(c.Object.GetOwnerReferences())
		next.SetFinalizers(c.Object.GetFinalizers())
	case loop.VerbFinalize:
		next.(*corev1.Namespace).Spec.Finalizers = c.Object.(*corev1.Namespace).Spec.Finalizers
	case loop.VerbBind:
		pod := next.(*corev1.Pod)
		pod.Spec.NodeName = c.Object.(*corev1.Pod).Spec.NodeName
		pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	}
	return next
}

func (w *World) delete(actor string, c loop.Change, old *view.Any) {
	c.Object = clone(old.Object)
	var grace int64
	if c.Kind.GracePeriod != nil {
		grace = c.Kind.GracePeriod(c.Object, c.Options.GracePeriodSeconds)
	}
	if policy := c.Options.PropagationPolicy; policy != nil && *policy != metav1.DeletePropagationBackground {
		finalizer := metav1.FinalizerDeleteDependents
		if *policy == metav1.DeletePropagationOrphan {
			finalizer = metav1.FinalizerOrphanDependents
		}
		if !slices.Contains(c.Object.GetFinalizers(), finalizer) {
			c.Object.SetFinalizers(append(c.Object.GetFinalizers(), finalizer))
		}
	}
	if waiting := c.Object.GetDeletionGracePeriodSeconds(); waiting == nil || grace < *waiting {
		c.Object.SetDeletionTimestamp(new(metav1.NewTime(w.Now.Add(time.Duration(grace) * time.Second))))
		c.Object.SetDeletionGracePeriodSeconds(&grace)
	}
	if ns, ok := c.Object.(*corev1.Namespace); ok {
		ns.Status.Phase = corev1.NamespaceTerminating
	}
	w.put(actor, c, old)
}

// put stores c.Object, or removes it if nothing holds its deletion any more.
func (w *World) put(actor string, c loop.Change, old *view.Any) {
	w.t.Helper()
	grace := c.Object.GetDeletionGracePeriodSeconds()
	held := len(c.Object.GetFinalizers()) > 0 || (c.Kind == core.Namespaces.Kind && len(c.Object.(*corev1.Namespace).Spec.Finalizers) > 0)
	var before kind.Object
	if old != nil {
		before = old.Object
		c.Object.SetResourceVersion(before.GetResourceVersion())
		if grace != nil && *grace == 0 && !held {
			w.remove(actor, c, old)
			return
		}
		if equality.Semantic.DeepEqual(c.Object, before) {
			return
		}
	}
	if c.Type == "" {
		c.Type = c.Kind.TypeOf(c.Object, before)
	}
	w.append(actor, c, event.Put)
}

func (w *World) remove(actor string, c loop.Change, old *view.Any) {
	c.Object, c.Type = clone(old.Object), c.Kind.TypeOf(nil, old.Object)
	if old.Marks.Deleting != 0 {
		c.Cause = old.Marks.Deleting
	}
	w.append(actor, c, event.Delete)
}

func (w *World) append(actor string, c loop.Change, op event.Op) {
	w.t.Helper()
	seq := w.View.Seq() + 1
	ev := &event.Event{
		ID: seq, Root: seq, Cause: c.Cause, Time: metav1.NewMicroTime(w.Now), Type: event.TypePrefix + c.Type,
		Subject: c.Subject(), UID: c.Object.GetUID(), Actor: actor,
		Data: event.Data{Op: op, Reason: c.Reason, Notices: c.Notices},
	}
	if c.Cause >= seq {
		w.t.Fatalf("the cause of %s on %s, %d, has not happened", c.Type, c.Subject(), c.Cause)
	} else if c.Cause != 0 {
		ev.Root = w.Event(c.Cause).Root
	}
	if op != event.Note {
		c.Object.SetResourceVersion(seq.String())
		ev.Data.Claims = c.Kind.Claims(c.Object)
		var err error
		if ev.Data.Object, err = c.Kind.Encode(c.Object); err != nil {
			w.t.Fatal(err)
		}
	}
	editor := w.View.Edit()
	change, changed, err := editor.Fold(c.Kind, ev)
	if err != nil {
		w.t.Fatal(err)
	}
	w.Log, w.View = append(w.Log, ev), editor.Done(seq)
	if changed {
		w.agenda.Observe(w.View, []view.Change{change})
	}
}

func clone(obj kind.Object) kind.Object { return obj.DeepCopyObject().(kind.Object) }
