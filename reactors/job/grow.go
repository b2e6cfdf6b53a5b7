package job

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"wake/schemas/batch"
	"wake/schemas/event"
)

// wanted is how many pods should be active.
func (r *run) wanted() int {
	parallelism := int(*r.spec.Parallelism)
	switch {
	case batch.Suspended(r.Object):
		return 0
	case r.spec.Completions != nil:
		return max(0, min(parallelism, int(*r.spec.Completions)-r.successes))
	case r.successes > 0: // the queue is empty, so the workers that are left finish what they have
		return len(r.active)
	}
	return parallelism
}

// occupants are the pods that take up a place.
func (r *run) occupants() []pod {
	if r.awaitsFailure() {
		return slices.Concat(r.active, r.terminating)
	}
	return r.active
}

// grow makes the next batch of missing pods. Batches double, so a template that is refused costs one try.
func (r *run) grow() {
	missing := min(r.wanted()-len(r.occupants()), len(r.active)+1, maxBatch)
	if missing <= 0 || !r.reached(batch.StreakOf(r.next).Over()) {
		return
	}
	lost := r.losses()
	for index := range r.vacancies() {
		create := r.owner.Create(r.newPod(index))
		if i := slices.IndexFunc(lost, func(l loss) bool { return strings.HasPrefix(l.pod, r.stem(index)) }); i >= 0 {
			r.Add(create.CausedBy(lost[i].seq).Because("Job %s tries again, since %s %s", r.Object.Name, lost[i].pod, lost[i].how))
			lost = slices.Delete(lost, i, i+1)
		} else if index != noIndex {
			r.Add(create.CausedBy(r.Marks.Spec).Because("runs index %d of Job %s", index, r.Object.Name))
		} else {
			r.Add(create.CausedBy(r.Marks.Spec).Because("does the work of Job %s", r.Object.Name))
		}
		if missing--; missing == 0 {
			return
		}
	}
}

// vacancies yields the indexes that may be given a pod now, lowest first, or else noIndex without end.
func (r *run) vacancies() iter.Seq[int] {
	return func(yield func(int) bool) {
		for !batch.Indexed(r.spec) {
			if !yield(noIndex) {
				return
			}
		}
		occupied := map[int]bool{}
		for _, p := range r.occupants() {
			occupied[r.indexOf(p.Object)] = true
		}
		for index := range r.completed.Missing(int(*r.spec.Completions)) {
			if !occupied[index] && !r.failed.Has(index) && r.rested(index) && !yield(index) {
				return
			}
		}
	}
}

// rested reports whether an index has waited out its own back-off.
func (r *run) rested(index int) bool {
	failure, failed := r.retries[index]
	if !failed {
		return true
	}
	t := triesAfter(failure)
	return r.reached(batch.Streak{Failures: t.counted + t.ignored, Last: endedAt(failure.Object)}.Over())
}

// loss is the event at which a pod left its work undone.
type loss struct {
	seq      event.Seq
	pod, how string
}

// losses lists, newest first, those since the spec last changed that no pod names as its origin.
func (r *run) losses() (all []loss) {
	answered := map[event.Seq]bool{}
	for _, p := range r.Members {
		answered[p.Marks.Origin] = true
		switch e, ended := r.endOf(p); {
		case !ended || e.succeeded:
		case e.seq == p.Marks.Deleting:
			all = append(all, loss{e.seq, p.Subject.Name, "was deleted"})
		default:
			all = append(all, loss{e.seq, p.Subject.Name, "failed"})
		}
	}
	for t := range r.in.View.DeletedChildren(r.Object.UID) {
		answered[t.Marks.Origin] = true
		if unfinished := t.Marks.Ready > t.Marks.Deleting || t.Marks.Ready == t.Marks.Created; unfinished {
			all = append(all, loss{t.Marks.Deleting, t.Subject.Name, "was deleted"})
		}
	}
	all = slices.DeleteFunc(all, func(l loss) bool { return answered[l.seq] || l.seq < r.Marks.Spec })
	slices.SortStableFunc(all, func(a, b loss) int { return cmp.Compare(b.seq, a.seq) })
	return all
}
