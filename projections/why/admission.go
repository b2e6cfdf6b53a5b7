package why

import "wake/schemas/event"

// mutations are what webhooks changed in the write that made an event, unless that has been trimmed.
func (in *inquiry) mutations(seq event.Seq) ([]event.Mutation, error) {
	link, err := in.brief(seq)
	if link.Event == nil || link.Event.Data.Admission == nil {
		return nil, err
	}
	return link.Event.Data.Admission.Mutations, err
}
