package deputy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/schemas/coordination"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// maxRestoreBytes bounds the objects of one restore, which are held in memory.
const maxRestoreBytes = 128 << 20

// selection chooses what a restore writes.
type selection struct {
	*Service
	caller *caller.Caller
	then   *projections.Moment

	chosen  []pastObject
	caveats []report.Caveat
	size    int
}

func (s *selection) caveat(about event.Subject, format string, args ...any) {
	s.caveats = append(s.caveats, report.Caveat{Subject: about, Message: fmt.Sprintf(format, args...)})
}

// object chooses one object and, if asked, the configuration that it read.
func (s *selection) object(ctx context.Context, target event.Subject, withConfig bool) error {
	past, err := s.read(ctx, target)
	if err != nil {
		return err
	}
	if owner := metav1.GetControllerOf(past); owner != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("%s is made by %s %s, which would undo a restore; restore that instead", target, owner.Kind, owner.Name))
	} else if lost := past.lostValues(); lost != "" {
		return apierrors.NewBadRequest(fmt.Sprintf("%s cannot be restored: %s", target, lost))
	}
	for _, source := range core.PodSources(past.pod()) {
		if err := s.source(ctx, source, withConfig); err != nil {
			return err
		}
	}
	s.choose(past)
	return nil
}

// source chooses a ConfigMap or Secret, or else says that it is not as it was.
func (s *selection) source(ctx context.Context, source event.Subject, wanted bool) error {
	switch {
	case isMadeByWake(source), !wanted && !s.caller.MayRead(ctx, source):
		return nil
	case !wanted:
		changed, err := s.changedSince(ctx, source)
		if changed {
			s.caveat(source, "it has been changed or deleted since, and is left so; --with-config restores it too")
		}
		return err
	}
	if err := s.caller.RequireScope(ctx, s.Catalog, source); err != nil {
		return err
	}
	past, err := s.read(ctx, source)
	if apierrors.IsNotFound(err) {
		s.caveat(source, "it did not exist then, and is left as it is")
		return nil
	} else if err == nil {
		s.choose(past)
	}
	return err
}

// changedSince reports whether a ConfigMap or Secret that existed then is gone, or has other data.
func (s *selection) changedSince(ctx context.Context, source event.Subject) (bool, error) {
	record, err := s.then.Get(source)
	if record == nil {
		return false, err
	}
	k := s.Catalog.ByResource(source.Resource)
	now, err := s.Store.Get(ctx, k, source)
	if now == nil {
		return err == nil, err
	}
	then, err := s.Store.Decode(ctx, k, record)
	return err == nil && !equality.Semantic.DeepEqual(dataOf(then), dataOf(now)), err
}

func dataOf(source kind.Object) any {
	switch source := source.(type) {
	case *corev1.ConfigMap:
		return corev1.ConfigMap{Data: source.Data, BinaryData: source.BinaryData}
	case *corev1.Secret:
		return source.Data
	}
	return source
}

// namespace chooses a namespace and all that people had put in it.
func (s *selection) namespace(ctx context.Context, target event.Subject) error {
	ns, err := s.read(ctx, target)
	if err != nil {
		return err
	}
	s.choose(ns)
	for _, k := range s.Catalog.All() {
		// Events tell of the past, and a Lease is its holder's to take again.
		if !k.Namespaced || k == core.Events.Kind || k == coordination.Leases.Kind {
			continue
		}
		if err := s.contents(ctx, k, target.Name); err != nil {
			return err
		}
	}
	slices.SortStableFunc(s.chosen[1:], func(a, b pastObject) int { return cmp.Compare(a.rank(), b.rank()) })
	return nil
}

func (s *selection) contents(ctx context.Context, k *kind.Kind, namespace string) error {
	all := k.Subject(namespace, "")
	if !s.caller.MayList(ctx, all) {
		s.caveat(core.Namespaces.Subject("", namespace), "you may not list its %s, so none is restored", k.Plural)
		return nil
	}
	existed := map[event.Subject]bool{}
	for record, err := range s.then.Records(projections.Span{Prefix: all.String()}) {
		if err != nil {
			return err
		}
		past, err := s.decode(ctx, k, record)
		if err != nil {
			return err
		}
		switch existed[record.Subject] = true; {
		case past.isLostClaim(s.Store.View()):
			s.caveat(record.Subject, "its controller makes a new one, which takes any free volume; to give it its data, restore its volume first")
		case metav1.GetControllerOf(past) != nil, isMadeByWake(record.Subject), past.isCopy():
		case k.Custom && s.Store.View().CustomKind(k.GVK.GroupKind()) == nil:
			s.caveat(record.Subject, "its definition is gone, so it is not restored; `wake restore crd/%s` brings that back", k.Resource())
		case past.GetDeletionTimestamp() != nil:
			s.caveat(record.Subject, "it was being deleted then, and is not restored")
		case past.finished():
			s.caveat(record.Subject, "it had finished, and is not run again")
		default:
			s.choose(past)
		}
	}
	for entry := range s.Store.View().In(k, namespace) {
		if !existed[entry.Subject] && metav1.GetControllerOf(entry.Object) == nil && entry.Marks.Origin == 0 {
			s.caveat(entry.Subject, "it was made later, and is left as it is")
		}
	}
	return nil
}

func (s *selection) read(ctx context.Context, subject event.Subject) (pastObject, error) {
	k := s.Catalog.ByResource(subject.Resource)
	record, err := s.then.Get(subject)
	if err != nil {
		return pastObject{}, err
	} else if record == nil {
		missing := apierrors.NewNotFound(k.GVR().GroupResource(), subject.Name)
		missing.ErrStatus.Message = fmt.Sprintf("%s did not exist at event %d; `wake log %s/%s` shows when it did", subject, s.then.Seq, k.Plural, subject.Name)
		return pastObject{}, missing
	}
	return s.decode(ctx, k, record)
}

func (s *selection) decode(ctx context.Context, k *kind.Kind, record *projections.Record) (pastObject, error) {
	if s.size += len(record.Object); record.Sealed != nil {
		s.size += len(record.Sealed.Ciphertext)
	}
	if s.size > maxRestoreBytes {
		return pastObject{}, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a restore reads at most %d MiB; restore objects one by one", maxRestoreBytes>>20))
	}
	obj, err := s.Store.Decode(ctx, k, record)
	return pastObject{k, obj}, err
}

// choose takes an object, unless its values are lost.
func (s *selection) choose(past pastObject) {
	if lost := past.lostValues(); lost != "" {
		s.caveat(past.subject(), "%s, so it is not restored", lost)
		return
	}
	s.chosen = append(s.chosen, past)
}

// aftermath says what the writes, which are in the order of the chosen, leave undone.
func (s *selection) aftermath(writes []report.Write) (caveats []report.Caveat) {
	rewritten := map[event.Subject]bool{}
	for i, w := range writes {
		say := func(format string, args ...any) {
			caveats = append(caveats, report.Caveat{Subject: w.Subject, Message: fmt.Sprintf(format, args...)})
		}
		past := s.chosen[i]
		rewritten[w.Subject] = w.Action == report.Update
		if past.kind == core.ServiceAccounts.Kind && w.Action == report.Create && past.GetName() != "default" {
			say("it gets a new uid, so the tokens that it had stay invalid")
		}
		sources := core.PodSources(past.pod())
		if w.Action == report.Unchanged && slices.ContainsFunc(sources, func(source event.Subject) bool { return rewritten[source] }) {
			say("its containers keep the environment that they started with, until they are restarted")
		}
		for _, v := range past.pod().Spec.Volumes {
			if w.Action != report.Unchanged && v.ConfigMap == nil && v.Secret == nil && v.Projected == nil && v.DownwardAPI == nil {
				say("the data in its volume %q is not on the log, and cannot be brought back", v.Name)
			}
		}
	}
	return caveats
}

func isMadeByWake(s event.Subject) bool {
	return s == core.ConfigMaps.Subject(s.Namespace, core.RootCAConfigMap)
}
