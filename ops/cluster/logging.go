package cluster

import (
	"context"
	"io"
	"log/slog"
	"strings"

	"k8s.io/klog/v2"
)

// LogTo sends the process's own messages, and its libraries', to out.
func LogTo(out io.Writer, level slog.Level) {
	handler := slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})
	slog.SetDefault(slog.New(handler))
	klog.SetSlogLogger(slog.New(demoting{handler}))
}

// demoting lowers Kubernetes' libraries to the debug level, but for panics.
// What they call errors are clients hanging up and requests being refused, of which the client has been told.
type demoting struct{ slog.Handler }

func (d demoting) Handle(ctx context.Context, record slog.Record) error {
	if !strings.Contains(record.Message, "panic") {
		record.Level = slog.LevelDebug
	}
	if !d.Enabled(ctx, record.Level) {
		return nil
	}
	return d.Handler.Handle(ctx, record)
}

func (d demoting) WithAttrs(attrs []slog.Attr) slog.Handler {
	return demoting{d.Handler.WithAttrs(attrs)}
}
func (d demoting) WithGroup(name string) slog.Handler { return demoting{d.Handler.WithGroup(name)} }
