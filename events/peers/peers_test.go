package peers

import (
	"strings"
	"testing"
	"time"

	"wake/events"
)

func TestAClockIsRefusedOnlyIfTwoPeersDisagreeWithIt(t *testing.T) {
	broker, err := events.StartBroker(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	conn, err := broker.ConnectLog()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	off := func(by time.Duration) error {
		return CheckClock(t.Context(), conn, "a", func() time.Time { return time.Now().Add(by) })
	}
	for _, name := range []string{"a", "b", "c"} {
		if err := off(time.Hour); err != nil {
			t.Errorf("before %s answers: %v", name, err)
		}
		if err := tellTime(conn, name); err != nil {
			t.Fatal(err)
		}
	}
	for by, refused := range map[time.Duration]bool{0: false, MaxSkew / 2: false, time.Hour: true, -time.Hour: true} {
		err := off(by)
		// A check passes if its peers are slow to answer, as they may be on a busy machine.
		for tries := 0; refused && err == nil && tries < 30; tries++ {
			err = off(by)
		}
		if refused != (err != nil) || (refused && !strings.Contains(err.Error(), "its clock")) {
			t.Errorf("a clock that is off by %s: %v", by, err)
		}
	}
}
