package loop

import (
	"encoding/json"
	"fmt"

	"wake/schemas/event"
)

// settings are what a reactor was made with, and the way to make it with others.
type settings struct {
	value  any
	remake func(recorded json.RawMessage) (Reactor, error)
}

// Configure makes a reactor from settings that may differ at the next start, such as the server's address.
// They are part of its input, so its decisions record them as their observation.
func Configure[T any](value T, build func(T) Reactor) Reactor {
	r := build(value)
	r.settings = &settings{value, func(recorded json.RawMessage) (Reactor, error) {
		var then T
		if err := json.Unmarshal(recorded, &then); err != nil {
			return Reactor{}, fmt.Errorf("reading the settings that it had: %w", err)
		}
		return Configure(then, build), nil
	}}
	return r
}

// AsOf gives the reactor with the settings that it had when it made a decision.
func (r Reactor) AsOf(d *event.Decision) (Reactor, error) {
	if r.settings == nil || d.Observation == nil {
		return r, nil
	}
	return r.settings.remake(d.Observation)
}

func (s *settings) encode() (json.RawMessage, error) {
	if s == nil {
		return nil, nil
	}
	return json.Marshal(s.value)
}
