package transfer

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
)

const (
	batchBytes    = 4 << 20
	batchPatience = time.Minute
)

// Loader fills a stream that nobody else writes to.
type Loader struct {
	conn   *nats.Conn
	source Stream
	target jetstream.Stream
	stored uint64 // the target's last sequence

	batch []*nats.Msg
	size  int
	// fillers are in the batch only to use up the numbers of a gap.
	fillers []uint64
}

// Load makes a stream like s, which must not exist.
func Load(ctx context.Context, conn *nats.Conn, s Stream, replicas int) (*Loader, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(batchPatience))
	if err != nil {
		return nil, err
	}
	config := s.Config
	config.Replicas, config.AllowAtomicPublish, config.FirstSeq = replicas, true, 0
	if s.First > 1 && !s.IsMap() {
		config.FirstSeq = s.First
	}
	if config.Name == stream.Log {
		config.Compression = stream.LogCompression(replicas)
	}
	target, err := js.CreateStream(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("making the stream %s: %w", config.Name, err)
	}
	return &Loader{conn: conn, source: s, target: target, stored: max(config.FirstSeq, 1) - 1}, nil
}

// Add takes the next message, which may not be stored before Finish.
func (l *Loader) Add(ctx context.Context, m Message) error {
	if !l.source.IsMap() {
		if m.Seq <= l.last() || m.Seq > l.source.Last {
			return fmt.Errorf("message %d of %s is out of order", m.Seq, l.source.Config.Name)
		}
		if err := l.skipTo(ctx, m.Seq-1); err != nil {
			return err
		}
	}
	return l.add(ctx, &nats.Msg{Subject: m.Subject, Data: m.Data})
}

// Finish stores what is left. The stream's next message then gets the number that it would have got at the source.
func (l *Loader) Finish(ctx context.Context) error {
	if !l.source.IsMap() {
		if err := l.skipTo(ctx, l.source.Last); err != nil {
			return err
		}
	}
	return l.flush(ctx)
}

func (l *Loader) last() uint64 { return l.stored + uint64(len(l.batch)) }

func (l *Loader) skipTo(ctx context.Context, last uint64) error {
	if l.last() < last && l.source.Config.DenyDelete {
		return fmt.Errorf("message %d of %s is missing", l.last()+1, l.source.Config.Name)
	}
	for l.last() < last {
		l.fillers = append(l.fillers, l.last()+1)
		subject := strings.NewReplacer("*", "gap", ">", "gap").Replace(l.source.Config.Subjects[0])
		if err := l.add(ctx, &nats.Msg{Subject: subject}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loader) add(ctx context.Context, msg *nats.Msg) error {
	l.batch, l.size = append(l.batch, msg), l.size+len(msg.Data)
	if len(l.batch) < stream.MaxBatch && l.size < batchBytes {
		return nil
	}
	return l.flush(ctx)
}

func (l *Loader) flush(ctx context.Context) error {
	if len(l.batch) == 0 {
		return nil
	}
	appending, cancel := context.WithTimeout(ctx, batchPatience)
	defer cancel()
	err := stream.Append(appending, l.conn, l.stored, l.batch)
	for _, seq := range l.fillers {
		if err == nil {
			err = l.target.DeleteMsg(ctx, seq)
		}
	}
	if err != nil {
		return fmt.Errorf("storing messages %d to %d of %s: %w", l.stored+1, l.last(), l.source.Config.Name, err)
	}
	l.stored, l.batch, l.size, l.fillers = l.last(), nil, 0, nil
	return nil
}
