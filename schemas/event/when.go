package event

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// When is a moment on the log as people name it: just after the event Seq, or else at Time.
type When struct {
	Seq  Seq
	Time time.Time
}

// ParseWhen reads a sequence, an RFC 3339 time, or an age such as 10m, which is counted back from now.
func ParseWhen(text string, now time.Time) (When, error) {
	if seq, err := ParseSeq(text); err == nil {
		return When{Seq: seq}, nil
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return When{Time: at}, nil
	}
	if age, err := ParseAge(text); err == nil && age >= 0 {
		return When{Time: now.Add(-age)}, nil
	}
	return When{}, fmt.Errorf("%q is not a sequence (812), a time (2026-01-02T15:04:05Z) or an age (10m, 48h, 7d)", text)
}

// ParseAge reads a duration, which may also be whole days, such as 7d.
func ParseAge(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

func (w When) String() string {
	if w.Time.IsZero() {
		return "event " + w.Seq.String()
	}
	return w.Time.UTC().Format(time.RFC3339)
}
