package retention

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"wake/ops/disk"
)

// Policy says how much of the log is kept: by Age or by Size, or with neither for ever.
type Policy struct {
	Age time.Duration
	// Size counts events as JSON, before compression.
	Size uint64
}

// The least that a policy may keep.
const (
	leastAge  = time.Second
	leastSize = 64 << 10
)

// slack is the share of a policy's limit that one trim takes, so that trims are few.
const slack = 8

// ParsePolicy reads an age such as 90d or 36h, a size such as 20GiB, or forever, which is also what "" means.
func ParsePolicy(text string) (p Policy, err error) {
	if text == "" || text == "forever" {
		return p, nil
	}
	if p.Size, err = disk.ParseSize(text); err == nil {
		if p.Size < leastSize {
			return Policy{}, fmt.Errorf("%s is too little; keep at least 64KiB", text)
		}
		return p, nil
	}
	if p.Age, err = parseAge(text); err != nil {
		return Policy{}, fmt.Errorf("%q is not an age (90d, 36h), a size (20GiB) or forever", text)
	} else if p.Age < leastAge {
		return Policy{}, fmt.Errorf("%s is too little; keep at least %s, or say forever", text, leastAge)
	}
	return p, nil
}

func parseAge(text string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		count, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(count) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

// due is when a log of that size, whose oldest event is from that time, calls for a trim. It is zero for never.
func (p Policy) due(size uint64, oldest time.Time) time.Time {
	switch {
	case p.Age != 0:
		return oldest.Add(p.Age).Add(p.Age / slack)
	case size > p.Size:
		return oldest
	}
	return time.Time{}
}

// drops reports whether a trim takes an event of that age, from which on the log has that size.
func (p Policy) drops(age time.Duration, size uint64) bool {
	if p.Age != 0 {
		return age > p.Age
	}
	return size > p.Size-p.Size/slack
}
