// Package peers is what the replicas of a log do together, besides replicating: they change their number, and tell
// each other how they stand.
package peers

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events"
)

// stepPatience is for one step of reshaping, which is soon tried again.
const stepPatience = 5 * time.Second

// Reshape has every stream kept by the named replicas and no others. Until that is so it fails, and is to be called again.
func Reshape(ctx context.Context, replica *events.Replica, names []string) error {
	ctx, cancel := context.WithTimeout(ctx, stepPatience)
	defer cancel()
	known, err := replica.Peers()
	if err != nil {
		return err
	}
	for _, id := range known {
		if !slices.ContainsFunc(names, func(name string) bool { return raftID(name) == id }) {
			if err := dismiss(ctx, replica, id); err != nil {
				return fmt.Errorf("dismissing a former replica: %w", err)
			}
		}
	}
	for _, name := range names {
		if !slices.Contains(known, raftID(name)) {
			return fmt.Errorf("the replica %s has not been heard from; check that its --peer-port can be reached", name)
		}
	}
	return scale(ctx, replica, len(names))
}

// raftID is how NATS names a server in its Raft groups. It has no other name for one that it has not seen since it started.
func raftID(name string) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(name))
	id := sum[:8]
	for i, b := range id {
		id[i] = digits[int(b)%len(digits)]
	}
	return string(id)
}

func dismiss(ctx context.Context, replica *events.Replica, id string) error {
	conn, err := replica.ConnectSystem()
	if err != nil {
		return err
	}
	defer conn.Close()
	request, err := json.Marshal(server.JSApiMetaServerRemoveRequest{Peer: id})
	if err != nil {
		return err
	}
	reply, err := conn.RequestWithContext(ctx, server.JSApiRemoveServer, request)
	if err != nil {
		return err
	}
	var response server.JSApiMetaServerRemoveResponse
	if err := json.Unmarshal(reply.Data, &response); err != nil {
		return err
	}
	return response.ToError()
}

func scale(ctx context.Context, replica *events.Replica, replicas int) error {
	conn, err := replica.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	streams := js.ListStreams(ctx)
	var stale []jetstream.StreamConfig
	for info := range streams.Info() {
		if info.Config.Replicas != replicas {
			stale = append(stale, info.Config)
		}
	}
	if err := streams.Err(); err != nil {
		return fmt.Errorf("listing the streams: %w", err)
	}
	for _, config := range stale {
		config.Replicas = replicas
		if _, err := js.UpdateStream(ctx, config); err != nil {
			return fmt.Errorf("giving %s %d replicas: %w", config.Name, replicas, err)
		}
	}
	return nil
}
