package backup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"

	"wake/events"
	"wake/events/transfer"
	"wake/schemas/event"
)

// Write backs up the streams at conn while they are in use. Unless it succeeds, what it wrote has no checksum.
//
// The backup is the cluster as of one event, the log's last when Write began. The other streams are read later, so they
// have the key of every event up to that one.
func Write(ctx context.Context, out io.Writer, conn *nats.Conn, cluster Cluster) error {
	streams, err := listBetweenDecisions(ctx, conn)
	if err != nil {
		return err
	}
	checksum := sha256.New()
	summed := io.MultiWriter(out, checksum)
	if _, err := fmt.Fprintf(summed, "%s%d\n", magic, format); err != nil {
		return err
	}
	compressed, err := zstd.NewWriter(summed, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	if err := writeBody(ctx, compressed, conn, Manifest{Cluster: cluster, Taken: time.Now().UTC().Truncate(time.Second), Streams: streams}); err != nil {
		return err
	}
	if err := checkNothingWasDestroyed(ctx, conn, streams[0].Last); err != nil {
		return err
	}
	if err := compressed.Close(); err != nil {
		return err
	}
	_, err = out.Write(checksum.Sum(nil))
	return err
}

func writeBody(ctx context.Context, out io.Writer, conn *nats.Conn, manifest Manifest) error {
	encoded, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	if _, err := out.Write(appendField(nil, encoded)); err != nil {
		return err
	}
	write := func(m transfer.Message) error {
		encoded = appendMessage(encoded[:0], m)
		_, err := out.Write(encoded)
		return err
	}
	for i, s := range manifest.Streams {
		if i == 0 {
			err = readChain(ctx, conn, s, write)
		} else {
			err = transfer.Read(ctx, conn, s, 0, write)
		}
		if err != nil {
			return err
		}
		if _, err := out.Write(endOfStream); err != nil {
			return err
		}
	}
	return nil
}

// envelope is as much of an event as a backup looks at.
type envelope struct {
	Type        string     `json:"type"`
	DecisionEnd event.Seq  `json:"decisionend"`
	PrevHash    event.Hash `json:"prevhash"`
}

func readEvents(ctx context.Context, conn *nats.Conn, log transfer.Stream, after uint64, use func(transfer.Message, envelope) error) error {
	return transfer.Read(ctx, conn, log, after, func(m transfer.Message) error {
		var e envelope
		if err := json.Unmarshal(m.Data, &e); err != nil {
			return &events.CorruptionError{Seq: event.Seq(m.Seq), Problem: "it is not an event: " + err.Error()}
		}
		return use(m, e)
	})
}

// listBetweenDecisions lists again if the log ends inside a decision, as it does while JetStream stores a batch.
func listBetweenDecisions(ctx context.Context, conn *nats.Conn) (streams []transfer.Stream, err error) {
	for whole := false; !whole && err == nil; {
		if streams, err = transfer.List(ctx, conn); err == nil {
			err = readEvents(ctx, conn, streams[0], streams[0].Last-1, func(m transfer.Message, e envelope) error {
				whole = e.DecisionEnd == event.Seq(m.Seq)
				return nil
			})
		}
	}
	return streams, err
}

// readChain checks the log as it reads it. Damage is better found now than on the day that the backup is needed.
func readChain(ctx context.Context, conn *nats.Conn, log transfer.Stream, use func(transfer.Message) error) error {
	next, previous := log.First, event.Hash{}
	missing := func() error {
		return fmt.Errorf("event %d is missing; unless the log was trimmed meanwhile, it is damaged", next)
	}
	err := readEvents(ctx, conn, log, 0, func(m transfer.Message, e envelope) error {
		if m.Seq != next {
			return missing()
		}
		if m.Seq > log.First && e.PrevHash != previous {
			return &events.CorruptionError{Seq: event.Seq(m.Seq - 1), Problem: "its hash is not the one that the next event records"}
		}
		next, previous = next+1, event.HashMessage(m.Subject, m.Data)
		return use(m)
	})
	if err == nil && next <= log.Last {
		return missing()
	}
	return err
}

// destructive events are followed by deletions in the other streams, of what the log before them may need.
var destructive = map[string]bool{event.TypePrefix + event.SecretForgotten: true, event.TypePrefix + event.LogTrimmed: true}

func checkNothingWasDestroyed(ctx context.Context, conn *nats.Conn, after uint64) error {
	streams, err := transfer.List(ctx, conn)
	if err != nil {
		return err
	}
	return readEvents(ctx, conn, streams[0], after, func(m transfer.Message, e envelope) error {
		if destructive[e.Type] {
			return fmt.Errorf("event %d, %s, may have destroyed what this backup needs; take another", m.Seq, e.Type)
		}
		return nil
	})
}
