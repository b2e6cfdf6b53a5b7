package replicaset

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/reactors/loop"
)

// grow makes the next batch of missing pods: first those that replace another, then those that the scale asks for.
// Batches double (1, 2, 4, …), so a template that is refused costs one try, and the first pod waits for no other.
func (s *set) grow(missing int) []loop.Change {
	lost := s.losses(missing)
	batch := make([]loop.Change, min(missing, max(len(s.active)+1, len(lost)), loop.MaxChanges))
	for i := range batch {
		create := s.owner.Create(s.owner.NewPod(&s.Object.Spec.Template))
		if i < len(lost) {
			batch[i] = create.CausedBy(lost[i].seq).Because("replaces %s, which %s", lost[i].pod, lost[i].how)
		} else {
			batch[i] = create.CausedBy(s.Marks.Scale).
				Because("replica %d of the %d that ReplicaSet %s wants", len(s.active)+i+1, *s.Object.Spec.Replicas, s.Object.Name)
		}
	}
	return batch
}

// holdUntil slows down a set whose pods fail as fast as it makes them, as when their node rejects them; at full speed it
// would flood the log. The first round of failures is made good at once, and each further one doubles the wait.
func (s *set) holdUntil() time.Time {
	const memory, longestWait = time.Hour, 9 // 2⁹ seconds
	var failures int32
	var last time.Time
	for _, p := range s.Members {
		born := p.Object.CreationTimestamp.Time
		if p.Object.Status.Phase == corev1.PodFailed && p.Marks.Created > s.Marks.Template && s.in.Now.Sub(born) < memory {
			failures++
			if born.After(last) {
				last = born
			}
		}
	}
	rounds := failures / max(1, *s.Object.Spec.Replicas)
	if rounds < 2 {
		return time.Time{}
	}
	return last.Add(time.Second << min(rounds-2, longestWait))
}
