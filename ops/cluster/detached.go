package cluster

import (
	"wake/ops/pki"
	"wake/reactors/loop"
	"wake/schemas/nodelink"
)

// Reactors gives all that the leader of a cluster with these options would run, for a simulation. It starts nothing.
func Reactors(o Options, pulse func(loop.Key) nodelink.Pulse) ([]loop.Reactor, error) {
	c, err := o.resolve()
	if err != nil {
		return nil, err
	}
	return (&server{config: c, keys: &pki.Keys{CAPEM: []byte("no certificate")}}).reactors(pulse), nil
}
