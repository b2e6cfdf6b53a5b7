package events

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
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
	peer, _, _ := strings.Cut(message, " - ")
	if _, err := netip.ParseAddrPort(peer); err == nil || isRoutine(message) {
		slog.Debug("NATS: " + message)
		return
	}
	// JetStream tells of a failed write nowhere else.
	if strings.Contains(message, syscall.ENOSPC.Error()) {
		l.starved.Store(true)
	}
	slog.Error("NATS: " + message)
}

func (l *brokerLogger) Warnf(format string, args ...any) {
	message, level := strings.TrimSpace(fmt.Sprintf(format, args...)), slog.LevelWarn
	if isRoutine(message) {
		level = slog.LevelDebug
	}
	// JetStream carries on without a stream that it cannot read.
	if strings.HasPrefix(message, "Error recreating stream") && !strings.Contains(message, syscall.ENOSPC.Error()) {
		l.failure.CompareAndSwap(nil, new(error(&CorruptionError{Problem: message})))
	}
	slog.Log(context.Background(), level, "NATS: "+message)
}

// isRoutine reports whether a message only says that a peer is down or starting, which `wake status` says better.
// The warning about TLS is mistaken, since the routes verify their peers in their own way.
func isRoutine(message string) bool {
	return slices.ContainsFunc([]string{
		"Error trying to connect to route", "Waiting for routing", "JetStream has not established contact", "JetStream is not current",
		"Metalayer blocking snapshot", "TLS certificate chain and hostname of solicited routes",
	}, func(start string) bool { return strings.HasPrefix(message, start) })
}

func (*brokerLogger) Noticef(format string, args ...any) {
	slog.Debug("NATS: " + fmt.Sprintf(format, args...))
}

func (*brokerLogger) Debugf(string, ...any) {}
func (*brokerLogger) Tracef(string, ...any) {}
