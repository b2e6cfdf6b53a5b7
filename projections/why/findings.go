package why

import (
	"cmp"

	"wake/projections"
	"wake/projections/diagnosis"
	"wake/schemas/event"
	"wake/schemas/report"
)

// findings is the diagnosis, with what only the log can add to it.
func (in *inquiry) findings(last *version) (findings []report.Finding, path []report.Hop, err error) {
	if last.Data.Op == event.Delete {
		findings, err = in.postMortem(last.ID)
		return findings, nil, err
	}
	past := &configurations{inquiry: in, read: map[moment]map[string]string{}}
	input := diagnosis.Input{View: in.view, Now: in.Now, MayRead: in.MayRead, Differs: past.differs, Setting: in.Setting}
	findings, path = diagnosis.Trace(input, in.Subject)
	for i := range findings {
		if err := in.blame(&findings[i]); err != nil {
			return nil, nil, err
		}
	}
	return findings, path, past.err
}

func (in *inquiry) postMortem(deletion event.Seq) ([]report.Finding, error) {
	ev, err := in.log.Event(deletion)
	if err != nil {
		return nil, err
	}
	last, err := in.Kind.Decode(ev.Data.Object)
	if err != nil {
		return nil, err
	}
	asked, err := in.log.Time(cmp.Or(ev.Cause, ev.ID))
	if projections.IsTrimmed(err) {
		return nil, nil
	}
	return diagnosis.OfDeleted(in.Kind, last, asked), err
}

// blame adds who changed the source that a finding names or, if it is missing, who deleted it.
func (in *inquiry) blame(f *report.Finding) error {
	if f.Source == (event.Subject{}) {
		return nil
	}
	var seq event.Seq
	switch source := in.view.Lookup(f.Source); {
	case source != nil:
		seq = source.Marks.Spec
	case !in.MayRead(f.Source): // even that it once existed is not the asker's to know
		return nil
	default:
		deletion, err := in.versionAt(f.Source, in.view.Seq())
		if err != nil || deletion == nil {
			return err
		}
		seq = deletion.ID
	}
	root, err := in.rootOf(seq)
	f.SourceEvent = &root
	return err
}
