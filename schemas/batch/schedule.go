package batch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // the binary may run where there are no zone files

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// Schedule is the times at which a CronJob is due.
type Schedule struct {
	times cron.Schedule
	zone  *time.Location
}

// ScheduleOf reads a CronJob's schedule. With no timeZone it is in UTC, so that every server reads it alike.
func ScheduleOf(c *batchv1.CronJob) (Schedule, error) {
	times, errTimes := parseSchedule(c.Spec.Schedule)
	zone, errZone := loadZone(ptr.Deref(c.Spec.TimeZone, "UTC"))
	return Schedule{times, zone}, errors.Join(errTimes, errZone)
}

// Next is the first due time after t, in the schedule's zone, or zero if there is none in five years.
func (s Schedule) Next(t time.Time) time.Time { return s.times.Next(t.In(s.zone)) }

// Around gives the latest time for which a CronJob is due and has not run, and the first that is still to come.
// Either is zero if there is none.
func (s Schedule) Around(c *batchv1.CronJob, now time.Time) (due, next time.Time) {
	since := ptr.Deref(c.Status.LastScheduleTime, c.CreationTimestamp).Time
	if due = s.latest(since, now); !due.IsZero() {
		since = due
	}
	return due, s.Next(since)
}

// TooLate reports whether a CronJob's startingDeadlineSeconds has passed for a time at which it was due.
func TooLate(c *batchv1.CronJob, due, now time.Time) bool {
	return c.Spec.StartingDeadlineSeconds != nil && now.Sub(due).Seconds() > float64(*c.Spec.StartingDeadlineSeconds)
}

// latest is the last due time that is after since and not after now, or zero.
// Its cost grows only with the logarithm of how many have passed.
func (s Schedule) latest(since, now time.Time) time.Time {
	passed := func(t time.Time) bool { return !t.IsZero() && !t.After(now) }
	latest := s.Next(since)
	if !passed(latest) {
		return time.Time{}
	}
	if every, ok := s.times.(cron.ConstantDelaySchedule); ok { // @every counts from since, not by the calendar
		return latest.Add(now.Sub(latest).Truncate(every.Delay))
	}
	for end := now; end.Sub(latest) >= time.Minute; { // no time after end has passed
		middle := latest.Add(end.Sub(latest) / 2)
		if next := s.Next(middle); passed(next) {
			latest = next
		} else {
			end = middle
		}
	}
	return latest
}

// parseSchedule uses the parser that Kubernetes does, since parsers differ on steps and on days of the week.
func parseSchedule(text string) (cron.Schedule, error) {
	if strings.Contains(text, "TZ") {
		return nil, errors.New("cannot hold TZ or CRON_TZ: set timeZone instead")
	}
	return cron.ParseStandard(text)
}

var zoneName = regexp.MustCompile(`^[\w+][\w.+-]{0,13}(/[\w+][\w.+-]{0,13})*$`)

func loadZone(name string) (*time.Location, error) {
	if zoneName.MatchString(name) && !strings.EqualFold(name, "Local") {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %q: use a name from the IANA database, such as Europe/Paris", name)
}
