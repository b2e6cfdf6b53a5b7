package peers

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// clockSubject takes a replica's name, and every other answers with the time.
	clockSubject = "wake.peers.v1.clock"
	// MaxSkew is how far a leader's clock may be from its peers'.
	MaxSkew = 30 * time.Second
)

func tellTime(conn *nats.Conn, self string) error {
	_, err := conn.Subscribe(clockSubject, func(request *nats.Msg) {
		if string(request.Data) != self {
			respond(request, time.Now())
		}
	})
	return err
}

// CheckClock fails if two peers disagree with a clock, and none agrees. An event's time never goes backwards, so a
// leader from the future would stop the log's clock until then. One peer alone is as likely to be wrong itself.
func CheckClock(ctx context.Context, conn *nats.Conn, self string, now func() time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only if the connection has closed
	if err := conn.PublishRequest(clockSubject, replies.Subject, []byte(self)); err != nil {
		return err
	}
	var skews []time.Duration
	for {
		var theirs time.Time
		if reply, err := replies.NextMsgWithContext(ctx); err != nil || json.Unmarshal(reply.Data, &theirs) != nil {
			break
		}
		skew := now().Sub(theirs)
		if skew.Abs() <= MaxSkew {
			return nil
		}
		skews = append(skews, skew.Round(time.Second))
	}
	if len(skews) < 2 {
		return nil
	}
	return fmt.Errorf("its clock is ahead of its peers' by %v", skews)
}
