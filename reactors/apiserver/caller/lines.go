package caller

import (
	"encoding/json"
	"log/slog"
	"net/http"
)

// Lines answers with JSON Lines. If send fails before it has sent anything, that is the error to answer with. If it
// fails later the connection is broken, so that no client takes a part for the whole.
func Lines(w http.ResponseWriter, r *http.Request, send func(*Stream) error) error {
	w.Header().Set("Content-Type", "application/jsonl")
	out := &Stream{w: w}
	err := send(out)
	if err == nil || !out.begun {
		return err
	}
	if r.Context().Err() == nil {
		slog.Warn("an answer broke off", "path", r.URL.Path, "error", err)
	}
	// What is still in the buffer goes first, or the client could not tell this from a server that is down.
	_ = out.Flush() // the connection is broken either way
	panic(http.ErrAbortHandler)
}

// Stream is an answer of JSON Lines under way.
type Stream struct {
	w     http.ResponseWriter
	begun bool
}

// Write sends bytes as they are.
func (s *Stream) Write(p []byte) (int, error) {
	s.begun = true
	return s.w.Write(p)
}

// Line sends JSON that is on one line already.
func (s *Stream) Line(encoded []byte) error {
	_, err := s.Write(encoded)
	if err == nil {
		_, err = s.Write([]byte("\n"))
	}
	return err
}

// Encode sends a value as a line.
func (s *Stream) Encode(value any) error { return json.NewEncoder(s).Encode(value) }

// Flush sends what has been held back to fill a packet.
func (s *Stream) Flush() error {
	s.begun = true
	return http.NewResponseController(s.w).Flush()
}
