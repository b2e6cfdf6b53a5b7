// Package scale measures one server under many simulated nodes. `make bench` runs it, and docs/scale.md says how to read it.
//
// The server is the real binary, in a process of its own. A simulated node joins with a token and holds the agent's own
// link, over TLS and NATS. It registers itself, and decides for each pod, with the agent's own code. Only what that code
// asks of the machine is replaced: containers, volumes, the network and Service rules are ready at once.
package scale
