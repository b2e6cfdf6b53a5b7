// Package streams serves what the API server asks of a node directly: logs, exec, attach, port-forward, image imports,
// usage, and connections to webhooks.
//
// It checks no permission. Its only client is the API server, which has done that.
package streams

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"wake/agent/containers"
	"wake/agent/logs"
	"wake/schemas/nodelink"
)

// Pods finds things in the node's pods. Its errors are for users.
type Pods interface {
	Log(pod types.NamespacedName, container string, previous bool) (logs.Run, error)
	Running(pod types.NamespacedName, container string) (*containers.Container, error)
	Dial(ctx context.Context, pod types.NamespacedName, port uint16) (net.Conn, error)
}

// Server answers the API server.
type Server struct {
	Pods   Pods
	Logs   *logs.Store
	Import func(ctx context.Context, archive io.Reader) (names []string, err error)
	Usage  func(context.Context) (nodelink.Usage, error)
}

// Serve answers on a listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 30 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // nothing is left to do about a failure
	if err := server.Serve(listener); ctx.Err() == nil && !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /logs/{namespace}/{pod}/{container}", s.serveLogs)
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", s.serveExec)
	mux.HandleFunc("/attach/{namespace}/{pod}/{container}", s.serveAttach)
	mux.HandleFunc("/portforward/{namespace}/{pod}", s.servePortForward)
	mux.HandleFunc("POST "+nodelink.ConnectPath+"{address}", serveConnect)
	mux.HandleFunc("POST /images", s.serveImport)
	mux.HandleFunc("GET "+nodelink.UsagePath, s.serveUsage)
	return mux
}

func podOf(r *http.Request) types.NamespacedName {
	return types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}
}

// refuse answers with the error alone, since the API server quotes the body.
func refuse(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = io.WriteString(w, err.Error()) // fails only if the client has gone
}

func (s *Server) serveImport(w http.ResponseWriter, r *http.Request) {
	names, err := s.Import(r.Context(), r.Body)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(names); err != nil {
		slog.Debug("cannot answer an image import", "error", err)
	}
}
