package statefulset

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// create makes the pod with a number, after its claims.
func (s *set) create(ordinal int) {
	pod := s.newPod(ordinal)
	create := s.owner.Create(pod).CausedBy(s.Marks.Scale).
		Because("replica %d of the %d that StatefulSet %s wants", ordinal-s.wanted.Start+1, *s.Object.Spec.Replicas, s.Object.Name)
	create = s.owner.Replacing(create, byName, pod.Name)

	if holder := s.in.View.Lookup(create.Subject()); holder != nil {
		if holder.Marks.Deleting == 0 {
			notice := s.owner.Notice("NameTaken", fmt.Sprintf("pod %s exists, but is not this StatefulSet's", pod.Name))
			notice.Warning = true
			s.work.Add(loop.Note(s.Kind, s.Object, notice).CausedBy(max(create.Cause, holder.Marks.Owners)))
		}
	} else if s.provide(pod.Name, func(claim loop.Change) loop.Change { return claim.CausedBy(create.Cause) }) {
		s.work.Add(create)
	}
}

// newPod has the latest template or, below the partition, the one that the set is moving away from.
func (s *set) newPod(ordinal int) *corev1.Pod {
	revision := s.history.Latest.Name
	if ordinal < s.wanted.Start+apps.Partition(s.Object) {
		revision = s.currentRevision()
	}
	pod := s.owner.NewPod(s.history.Template(revision))
	pod.Name = apps.PodName(s.Object, ordinal)
	pod.Labels = labels.Merge(pod.Labels, identity(pod.Name, ordinal))
	pod.Labels[appsv1.StatefulSetRevisionLabel] = revision
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, s.Object.Spec.ServiceName
	pod.Spec.Volumes = apps.VolumesOf(s.Object, pod.Name, pod.Spec.Volumes)
	return pod
}

// currentRevision is the last that all pods had, if the history still holds it.
func (s *set) currentRevision() string {
	if name := s.Object.Status.CurrentRevision; s.history.Template(name) != nil {
		return name
	}
	return s.history.Latest.Name
}

func identity(name string, ordinal int) labels.Set {
	return labels.Set{appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)}
}

// mendIdentity gives a pod back the labels by which a Service may single it out.
func (s *set) mendIdentity(m member) {
	if m.Object.Labels[appsv1.StatefulSetPodNameLabel] == m.Subject.Name || m.Marks.Deleting != 0 {
		return
	}
	pod := m.Object.DeepCopy()
	pod.Labels = labels.Merge(pod.Labels, identity(pod.Name, m.ordinal))
	s.work.Add(loop.UpdateMetadata(core.Pods.Kind, pod).CausedBy(max(m.Marks.Labels, m.Marks.Owners)).
		Because("a StatefulSet's pod has its name and number as labels"))
}
