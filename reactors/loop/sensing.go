package loop

// Sensing makes a reactor whose input includes something that is not on the log, such as a node's heartbeats.
// Run reads it anew for each decision, after the view, and the decision records it as its observation.
// Nothing tells the loop that it has changed, so the reactor asks to be woken when it next could matter.
//
// Where nothing is sensed, as in a plan, the reactor is given the zero value.
func Sensing[T any](sense func(Key) T, build func(T) Reactor) Reactor {
	r := Configure(*new(T), build)
	r.sense = func(key Key) Reactor { return Configure(sense(key), build) }
	return r
}

// Sensed gives the reactor with what it senses of a key now.
func (r Reactor) Sensed(key Key) Reactor {
	if r.sense == nil {
		return r
	}
	return r.sense(key)
}
