package cluster

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"k8s.io/klog/v2"
)

// Logging says which messages are written, and how.
type Logging struct {
	Level  slog.Level
	Format LogFormat
}

// LogFormat is how a message is written. Either way it takes one line.
type LogFormat string

// The formats.
const (
	TextLogs LogFormat = "text"
	JSONLogs LogFormat = "json"
)

// MarshalText implements encoding.TextMarshaler.
func (f LogFormat) MarshalText() ([]byte, error) { return []byte(f), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *LogFormat) UnmarshalText(text []byte) error {
	if *f = LogFormat(text); *f != TextLogs && *f != JSONLogs {
		return fmt.Errorf("the formats are %s and %s", TextLogs, JSONLogs)
	}
	return nil
}

// LogTo sends the process's own messages, and its libraries', to out.
func LogTo(out io.Writer, logging Logging) {
	options := &slog.HandlerOptions{Level: logging.Level}
	var handler slog.Handler = slog.NewTextHandler(out, options)
	if logging.Format == JSONLogs {
		handler = slog.NewJSONHandler(out, options)
	}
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
