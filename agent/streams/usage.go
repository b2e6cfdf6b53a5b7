package streams

import (
	"encoding/json"
	"log/slog"
	"net/http"
)

func (s *Server) serveUsage(w http.ResponseWriter, r *http.Request) {
	usage, err := s.Usage(r.Context())
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(usage); err != nil {
		slog.Debug("cannot send the node's usage", "error", err)
	}
}
