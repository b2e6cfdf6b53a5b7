package batch

import (
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Indexes is a set of completion indexes, written as in "1,3-5,7". Its runs ascend, and do not touch. It is never changed in place.
type Indexes []run

// run includes both its ends.
type run struct{ first, last int }

// ParseIndexes reads a set. After an error, it gives the runs that came before the mistake.
func ParseIndexes(text string) (set Indexes, _ error) {
	if text == "" {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 31)
		last, errLast := strconv.ParseUint(to, 10, 31)
		switch r := (run{int(first), int(last)}); {
		case errFirst != nil || errLast != nil:
			return set, fmt.Errorf("%q is neither an index nor a range such as 3-5", part)
		case isRange && r.first >= r.last, len(set) > 0 && r.first <= set[len(set)-1].last:
			return set, fmt.Errorf("the indexes must ascend, and do not at %q", part)
		case len(set) > 0 && r.first == set[len(set)-1].last+1:
			set[len(set)-1].last = r.last
		default:
			set = append(set, r)
		}
	}
	return set, nil
}

func (s Indexes) String() string {
	parts := make([]string, len(s))
	for i, r := range s {
		switch r.last - r.first {
		case 0:
			parts[i] = strconv.Itoa(r.first)
		case 1:
			parts[i] = fmt.Sprintf("%d,%d", r.first, r.last)
		default:
			parts[i] = fmt.Sprintf("%d-%d", r.first, r.last)
		}
	}
	return strings.Join(parts, ",")
}

// Len counts the indexes.
func (s Indexes) Len() (n int) {
	for _, r := range s {
		n += r.last - r.first + 1
	}
	return n
}

// from finds the first run that does not end before index.
func (s Indexes) from(index int) int {
	return sort.Search(len(s), func(i int) bool { return s[i].last >= index })
}

// Has reports whether index is in the set.
func (s Indexes) Has(index int) bool {
	i := s.from(index)
	return i < len(s) && s[i].first <= index
}

// With gives the set with one more index.
func (s Indexes) With(index int) Indexes {
	joined, start := run{index, index}, s.from(index-1)
	end := start
	for ; end < len(s) && s[end].first <= index+1; end++ {
		joined = run{min(joined.first, s[end].first), max(joined.last, s[end].last)}
	}
	return slices.Concat(s[:start], Indexes{joined}, s[end:])
}

// Below gives the indexes that are less than limit.
func (s Indexes) Below(limit int) Indexes { return s.Common(Indexes{{0, limit - 1}}) }

// Common gives the indexes that are in both sets.
func (s Indexes) Common(other Indexes) (both Indexes) {
	for len(s) > 0 && len(other) > 0 {
		if r := (run{max(s[0].first, other[0].first), min(s[0].last, other[0].last)}); r.first <= r.last {
			both = append(both, r)
		}
		if s[0].last < other[0].last {
			s = s[1:]
		} else {
			other = other[1:]
		}
	}
	return both
}

// Missing yields, in order, the indexes below limit that are not in the set.
func (s Indexes) Missing(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for index, rest := 0, s; index < limit; index++ {
			if len(rest) > 0 && rest[0].first == index {
				index, rest = rest[0].last, rest[1:]
			} else if !yield(index) {
				return
			}
		}
	}
}
