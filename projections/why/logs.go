package why

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// podLogs finds the moments at which the logs of an event's pod can be asked for. It gives nil for any other kind.
func (in *inquiry) podLogs(ev *event.Event) (*report.PodLogs, error) {
	if ev.Subject.Resource != core.Pods.Resource() {
		return nil, nil
	}
	then := ev.ID
	if ev.Data.Op == event.Delete {
		then--
	}
	record, err := in.log.RecordAt(ev.Subject, max(then, in.log.Horizon()))
	if record == nil {
		return nil, err
	}
	obj, err := core.Pods.Decode(record.Object)
	if err != nil {
		return nil, err
	}
	pod, logs := obj.(*corev1.Pod), &report.PodLogs{}
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		logs.Containers = append(logs.Containers, c.Name)
	}
	if slices.ContainsFunc(core.ContainerStatuses(pod), func(s corev1.ContainerStatus) bool { return s.ContainerID != "" }) {
		logs.Then = then
	}
	if entry := in.view.Lookup(ev.Subject); entry != nil && entry.Object.GetUID() == pod.UID {
		return logs, nil
	}
	for stored, err := range in.log.History(projections.Query{Subject: ev.Subject, After: then, Through: in.view.Seq()}) {
		if err != nil {
			return nil, err
		}
		if logs.End = stored.Seq - 1; stored.Type == event.TypePrefix+core.Pods.GVK.Kind+event.Deleted {
			break
		}
	}
	return logs, nil
}
