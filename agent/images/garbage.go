package images

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Collection begins when the disk is highPercent full, and ends at lowPercent.
	highPercent, lowPercent = 85, 80
	// minIdle covers the time between finding an image and creating its container.
	minIdle = 2 * time.Minute
)

// disk is a filesystem's size and use, in bytes.
type disk struct{ capacity, used int64 }

// excess is how many bytes to free.
func (d disk) excess() int64 {
	if d.used*100 < d.capacity*highPercent {
		return 0
	}
	return d.used - d.capacity*lowPercent/100
}

// holding is one name of an image on the node.
type holding struct {
	name, digest string
	size         int64
	lastUsed     time.Time
	inUse        bool // by a container, running or not
	pulled       bool // and so can be pulled again
}

// chooseGarbage gives the names to remove to free that many bytes, or as near as is safe, least recently used first.
// Space comes back only when an image's last name goes, so its names stay or go together.
func chooseGarbage(held []holding, bytes int64, now time.Time) []string {
	type image struct {
		names    []string
		size     int64
		lastUsed time.Time
		kept     bool
	}
	var all []*image
	byDigest := map[string]*image{}
	for _, h := range held {
		i := byDigest[h.digest]
		if i == nil {
			i = &image{size: h.size}
			byDigest[h.digest], all = i, append(all, i)
		}
		i.names = append(i.names, h.name)
		i.kept = i.kept || h.inUse || !h.pulled || now.Sub(h.lastUsed) < minIdle
		if h.lastUsed.After(i.lastUsed) {
			i.lastUsed = h.lastUsed
		}
	}
	slices.SortStableFunc(all, func(a, b *image) int { return cmp.Or(a.lastUsed.Compare(b.lastUsed), cmp.Compare(b.size, a.size)) })

	var garbage []string
	for _, i := range all {
		if bytes > 0 && !i.kept {
			garbage = append(garbage, i.names...)
			bytes -= i.size
		}
	}
	return garbage
}
