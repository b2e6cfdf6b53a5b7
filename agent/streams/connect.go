package streams

import (
	"io"
	"log/slog"
	"net"
	"net/http"
)

// serveConnect joins the server's connection to a pod's port, until either hangs up.
func serveConnect(w http.ResponseWriter, r *http.Request) {
	pod, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.PathValue("address"))
	if err != nil {
		refuse(w, err)
		return
	}
	defer pod.Close()
	w.WriteHeader(http.StatusSwitchingProtocols)
	server, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		slog.Debug("cannot take over a connection to a pod", "error", err)
		return
	}
	defer server.Close()
	go func() {
		defer pod.Close()
		_, _ = io.Copy(pod, buffered) // whatever ends one direction ends both
	}()
	_, _ = io.Copy(server, pod)
}
