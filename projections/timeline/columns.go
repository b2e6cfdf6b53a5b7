package timeline

import (
	"slices"
	"sort"
	"time"

	"wake/projections"
	"wake/schemas/event"
)

// columns are equal parts of a stretch of time. Column i holds the events in (edges[i], edges[i+1]].
type columns struct {
	from, to time.Time
	edges    []event.Seq
}

func (c columns) after() event.Seq   { return c.edges[0] }
func (c columns) through() event.Seq { return c.edges[len(c.edges)-1] }

// start is the event that seq's column follows.
func (c columns) start(seq event.Seq) event.Seq {
	next, _ := slices.BinarySearch(c.edges, seq)
	return c.edges[max(next-1, 0)]
}

func (c columns) activity() []int {
	counts := make([]int, len(c.edges)-1)
	for i := range counts {
		counts[i] = int(c.edges[i+1] - c.edges[i])
	}
	return counts
}

func divide(log *projections.Projection, q Question, began time.Time, head event.Seq) (columns, error) {
	c := columns{from: q.From, to: q.To, edges: make([]event.Seq, q.Columns+1)}
	if c.to.IsZero() {
		c.to = q.Now
	}
	if c.from.Before(began) && began.Before(c.to) {
		c.from = began
	}
	err := c.findEdges(log, 0, q.Columns, log.Horizon(), head)
	if q.To.IsZero() { // the leader's clock, which stamps events, may be ahead of this one
		c.edges[q.Columns] = head
	}
	return c, err
}

// findEdges sets those from first to last, which lie in [low, high]. Each that it finds narrows the search for the rest.
func (c columns) findEdges(log *projections.Projection, first, last int, low, high event.Seq) (err error) {
	if first > last {
		return nil
	}
	middle := (first + last) / 2
	at := c.from.Add(time.Duration(float64(c.to.Sub(c.from)) * float64(middle) / float64(len(c.edges)-1)))
	edge := low + event.Seq(sort.Search(int(high-low), func(i int) bool {
		var t time.Time
		if err == nil {
			t, err = log.Time(low + event.Seq(i+1))
		}
		return !t.Before(at)
	}))
	if c.edges[middle] = edge; err == nil {
		err = c.findEdges(log, first, middle-1, low, edge)
	}
	if err == nil {
		err = c.findEdges(log, middle+1, last, edge, high)
	}
	return err
}
