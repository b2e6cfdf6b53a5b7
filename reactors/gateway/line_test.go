package gateway

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"wake/schemas/nodelink"
)

func TestANodeThatAsksAgainKeepsItsPlaceAndIsAnsweredOnce(t *testing.T) {
	var answering sync.WaitGroup
	t.Cleanup(answering.Wait)
	begun, release := make(chan string, 10), make(chan struct{})
	take := handler(func(_ context.Context, node string, request []byte) (any, error) {
		begun <- node + " " + string(request)
		<-release
		return nil, nil
	}).latestOnly(t.Context(), 1, &answering)
	ask := func(node, text string) {
		take(&nats.Msg{Subject: nodelink.RequestSubject(node, nodelink.Open), Data: []byte(text)})
	}

	ask("n1", "first")
	<-begun
	ask("n2", "first")
	ask("n3", "first")
	ask("n2", "again")
	ask("n4", "first")
	close(release)
	if got := []string{<-begun, <-begun, <-begun}; !slices.Equal(got, []string{"n2 again", "n3 first", "n4 first"}) {
		t.Errorf("it went on with %q", got)
	}
}
