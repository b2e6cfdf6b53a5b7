// Package storetest gives tests a store on real JetStream and Pebble.
package storetest

import (
	"context"
	"sync"
	"testing"

	"wake/events"
	"wake/events/seal"
	"wake/reactors/apiserver/store"
	"wake/schemas"
	"wake/schemas/kind"
)

// New starts an empty store of the built-in kinds, which ends with the test.
func New(t testing.TB) *store.Store {
	t.Helper()
	return Start(t, t.TempDir(), schemas.Builtin).Store
}

// Running is a store with its broker.
type Running struct {
	*store.Store
	Broker *events.Broker
	// Stop closes both before the test ends, so that the folder can be opened again.
	Stop func()
}

// Start opens a store in dir.
func Start(t testing.TB, dir string, catalog *kind.Catalog) Running {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	started, ended := make(chan Running), make(chan error, 1)
	go func() {
		config := store.Config{Dir: dir, Server: "test", SealingKey: make([]byte, seal.KeySize), Catalog: catalog}
		ended <- store.Run(ctx, config, func(ctx context.Context, s *store.Store, broker *events.Broker) error {
			started <- Running{Store: s, Broker: broker}
			<-ctx.Done()
			return nil
		})
	}()
	var running Running
	select {
	case running = <-started:
	case err := <-ended:
		t.Fatalf("opening the store: %v", err)
	}
	running.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the store failed: %v", err)
		}
	})
	t.Cleanup(running.Stop)
	return running
}
