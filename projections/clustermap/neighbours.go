package clustermap

import (
	"slices"

	"wake/projections"
	"wake/schemas/coordination"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

const (
	// A map lists so many events on each side of its moment, and looks so far for them.
	neighbourCount = 6
	neighbourReach = 10_000
)

// neighbours finds the events to which a step leads.
func (s *survey) neighbours() (err error) {
	m := s.answer
	m.Earlier, err = s.headlines(projections.Query{After: m.Seq - min(m.Seq, neighbourReach), Through: m.Seq, NewestFirst: true})
	if slices.Reverse(m.Earlier); err == nil {
		m.Later, err = s.headlines(projections.Query{After: m.Seq, Through: min(m.Last, m.Seq+neighbourReach)})
	}
	return err
}

func (s *survey) headlines(q projections.Query) ([]report.Headline, error) {
	found := []report.Headline{}
	for stored, err := range s.log.History(q) {
		if err != nil {
			return nil, err
		}
		if !s.concerns(stored.Subject) {
			continue
		}
		var ev event.Event
		if err := event.Unmarshal(stored.Body, &ev); err != nil {
			return nil, err
		}
		if found = append(found, report.HeadlineOf(&ev)); len(found) == neighbourCount {
			break
		}
	}
	return found, nil
}

func (s *survey) concerns(subject event.Subject) bool {
	inScope := s.Namespace == "" || subject.Namespace == s.Namespace || subject.Resource == core.Nodes.Resource()
	return inScope && subject.Resource != coordination.Leases.Resource() && s.MayList(subject)
}
