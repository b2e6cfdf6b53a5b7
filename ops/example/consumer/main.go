// Command consumer prints a subscription's events: consumer NAME, with NATS_URL, NATS_TOKEN and NATS_CA set.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: consumer NAME")
	}
	conn, err := nats.Connect(os.Getenv("NATS_URL"), nats.Token(os.Getenv("NATS_TOKEN")), nats.RootCAs(os.Getenv("NATS_CA")), nats.MaxReconnects(-1))
	js := must(jetstream.New(must(conn, err)))
	messages := must(must(js.Consumer(context.Background(), "EVENTS", os.Args[1])).Messages())
	for {
		message := must(messages.Next())
		var event struct{ ID, Type, Subject, Actor string }
		must(0, json.Unmarshal(message.Data(), &event))
		fmt.Printf("%s %s %q by %q\n", event.ID, event.Type, event.Subject, event.Actor)
		must(0, message.Ack()) // last, so that a crash repeats the event instead of losing it
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
