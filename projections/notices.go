package projections

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/core"
	"wake/schemas/event"
)

// projectNotices keeps the Event objects that `kubectl describe` shows. Each notice becomes one, with no write of its
// own on the log, and they last as long as their namespace.
func (f *fold) projectNotices(ev *event.Event) error {
	for i := range ev.Data.Notices {
		record, err := noticeRecord(ev, i)
		if err != nil {
			return err
		}
		if err := f.store(event.Put, record); err != nil {
			return err
		}
	}
	if ev.Data.Op != event.Delete || ev.Subject.Resource != core.Namespaces.Resource() {
		return nil
	}
	prefix := space(currentSpace).subject(core.Events.Subject(ev.Subject.Name, ""))
	return scan(f.batch, prefix.bounds(), forward, func(k, value []byte) error {
		record, err := decodeRecord(k[1:], value)
		if err == nil {
			record, err = record.restamped(ev.ID)
		}
		if err != nil {
			return err
		}
		return f.store(event.Delete, record)
	})
}

// sourceOf names an actor as Kubernetes names its counterpart, since tools select Events by those names.
func sourceOf(actor string) corev1.EventSource {
	if node, ok := strings.CutPrefix(actor, event.NodeActorPrefix); ok {
		return corev1.EventSource{Component: "kubelet", Host: node}
	}
	reactor := strings.TrimPrefix(actor, "wake:")
	if reactor == "scheduler" {
		return corev1.EventSource{Component: corev1.DefaultSchedulerName}
	}
	return corev1.EventSource{Component: reactor + "-controller"}
}

// noticeRecord is the Event object for an event's ith notice.
func noticeRecord(ev *event.Event, i int) (*Record, error) {
	notice, at := ev.Data.Notices[i], metav1.NewTime(ev.Time.Time)
	about := notice.Regarding
	source := sourceOf(ev.Actor)
	// The suffix has a fixed width, so that one object's Events list in the order in which they happened.
	const longestPrefix = 253 - len(".000000000000ff")
	suffix := fmt.Sprintf("%012x%02x", uint64(ev.ID), i)
	obj := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: about.Name[:min(len(about.Name), longestPrefix)] + "." + suffix,
			UID: types.UID("notice-" + suffix), ResourceVersion: ev.ID.String(), CreationTimestamp: at,
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: about.APIVersion, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, UID: about.UID, FieldPath: notice.FieldPath,
		},
		Type: corev1.EventTypeNormal, Reason: notice.Reason, Message: notice.Message,
		Count: 1, FirstTimestamp: at, LastTimestamp: at,
		Source: source, ReportingController: source.Component, ReportingInstance: source.Host,
	}
	if notice.Warning {
		obj.Type = corev1.EventTypeWarning
	}
	encoded, err := core.Events.Encode(obj)
	return &Record{Subject: core.Events.SubjectOf(obj), Version: ev.ID, Object: encoded}, err
}
