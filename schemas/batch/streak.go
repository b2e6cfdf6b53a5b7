package batch

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// streakAnnotation keeps a Streak on its Job, since the pods that failed may be deleted.
const streakAnnotation = "wake/back-off"

// Streak is the failures since the last success, and when the latest was.
type Streak struct {
	Failures int
	Last     time.Time
}

// StreakOf reads a Job's streak. One that was edited into nonsense is as good as none.
func StreakOf(job *batchv1.Job) Streak {
	count, at, _ := strings.Cut(job.Annotations[streakAnnotation], " ")
	failures, _ := strconv.Atoi(count)
	last, _ := time.Parse(time.RFC3339, at)
	return Streak{failures, last}
}

// Store writes the streak on a Job.
func (s Streak) Store(job *batchv1.Job) {
	if s.Failures <= 0 {
		delete(job.Annotations, streakAnnotation)
		return
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, streakAnnotation, fmt.Sprintf("%d %s", s.Failures, s.Last.UTC().Format(time.RFC3339)))
}

// Over is when the next pod may be made: 10 s after one failure, and twice as long after each further one.
func (s Streak) Over() time.Time {
	const first, longest = 10 * time.Second, 10 * time.Minute
	if s.Failures <= 0 {
		return time.Time{}
	}
	return s.Last.Add(min(first<<min(s.Failures-1, 16), longest))
}
