// Package e2e tests the real binary from the outside: each test starts "wake up" on a host made of namespaces,
// and drives real containers with "wake kubectl".
//
// The tests build the binary, unless WAKE_BINARY names one.
package e2e
