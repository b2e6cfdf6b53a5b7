package events

import (
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"sync/atomic"
	"syscall"
)

// brokerLogger passes the NATS server's troubles to slog. It keeps a fatal one for the caller, where the default would exit.
type brokerLogger struct {
	failure atomic.Pointer[error]
	starved atomic.Bool
}

// Starved reports whether JetStream has run into a full disk. It then refuses writes until the broker is started anew.
func (b *Broker) Starved() bool { return b.logger.starved.Load() }

// fatal gives the first fatal error since it was last called.
func (l *brokerLogger) fatal() error {
	if err := l.failure.Swap(nil); err != nil {
		return *err
	}
	return nil
}

func (l *brokerLogger) Fatalf(format string, args ...any) {
	l.failure.CompareAndSwap(nil, new(fmt.Errorf(format, args...)))
	l.Errorf(format, args...)
}

// Errorf keeps a network client's faults for debugging, since any stranger can commit them without end.
func (l *brokerLogger) Errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	peer, _, _ := strings.Cut(message, " - cid:")
	if _, err := netip.ParseAddrPort(peer); err == nil {
		slog.Debug("NATS: " + message)
		return
	}
	// JetStream tells of a failed write nowhere else.
	if strings.Contains(message, syscall.ENOSPC.Error()) {
		l.starved.Store(true)
	}
	slog.Error("NATS: " + message)
}

func (*brokerLogger) Warnf(format string, args ...any) {
	slog.Warn("NATS: " + fmt.Sprintf(format, args...))
}
func (*brokerLogger) Noticef(string, ...any) {}
func (*brokerLogger) Debugf(string, ...any)  {}
func (*brokerLogger) Tracef(string, ...any)  {}
