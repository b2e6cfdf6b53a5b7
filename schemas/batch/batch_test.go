package batch

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestIndexesBehaveAsASet(t *testing.T) {
	const limit = 30
	random := rand.New(rand.NewPCG(1, 2))
	var set Indexes
	missing := slices.Collect(set.Missing(limit))
	for range 3 * limit {
		index := random.IntN(limit)
		set, missing = set.With(index), slices.DeleteFunc(missing, func(i int) bool { return i == index })
		read, err := ParseIndexes(set.String())
		if err != nil || !slices.Equal(read, set) || !read.Has(index) || read.Len() != limit-len(missing) || !slices.Equal(slices.Collect(read.Missing(limit)), missing) {
			t.Fatalf("%q (%v) should lack just %v", set, err, missing)
		}
	}
}

func TestTheLatestDueTimeIsTheOneThatSteppingFinds(t *testing.T) {
	born := time.Date(2026, time.February, 27, 11, 7, 13, 0, time.UTC) // daylight saving begins a month later
	for _, text := range []string{"*/7 * * * *", "30 2 * * *", "0,1 9-17 * * mon-fri", "0 0 1 * *", "@every 100m"} {
		c := &batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(born)},
			Spec:       batchv1.CronJobSpec{Schedule: text, TimeZone: new("Europe/Paris")},
		}
		schedule, err := ScheduleOf(c)
		if err != nil {
			t.Fatal(err)
		}
		want, wantNext := time.Time{}, schedule.Next(born)
		for now := born; now.Before(born.AddDate(0, 2, 0)); now = now.Add(131 * time.Minute) {
			for !wantNext.After(now) {
				want, wantNext = wantNext, schedule.Next(wantNext)
			}
			if due, next := schedule.Around(c, now); !due.Equal(want) || !next.Equal(wantNext) {
				t.Fatalf("%q at %s: got %s and %s, want %s and %s", text, now, due, next, want, wantNext)
			}
		}
	}
}
