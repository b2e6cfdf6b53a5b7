// Package conformance runs the Gateway API's own conformance suite against the real binary. It has only tests.
package conformance
