package routing

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// healthChecks serves each Service's healthCheckNodePort, where a load balancer asks whether this node has a
// ready endpoint.
type healthChecks map[types.NamespacedName]*healthCheck

type healthCheck struct {
	service   types.NamespacedName
	port      uint16
	server    *http.Server
	listener  net.Listener
	endpoints atomic.Int64
}

// update opens, closes or changes the check of one Service, given its ports. One that is gone has none.
func (all healthChecks) update(ctx context.Context, service types.NamespacedName, ports []port, node string) {
	var number uint16
	ready := sets.New[netip.Addr]()
	for _, p := range ports {
		number = p.healthPort
		for _, e := range onNode(p.endpoints, node) {
			if !e.draining {
				ready.Insert(e.address.Addr())
			}
		}
	}
	if check := all[service]; check != nil && check.port == number {
		check.endpoints.Store(int64(ready.Len()))
		return
	}
	// The port may have passed here from a Service whose own update is still to come.
	for name, check := range all {
		if name == service || check.port == number {
			check.close()
			delete(all, name)
		}
	}
	if number == 0 {
		return
	}
	check := &healthCheck{service: service, port: number}
	check.endpoints.Store(int64(ready.Len()))
	if err := check.listen(ctx); err != nil {
		slog.Warn("cannot open a Service's healthCheckNodePort", "service", service, "error", err)
		return
	}
	all[service] = check
}

func (all healthChecks) close() {
	for _, check := range all {
		check.close()
	}
}

// close frees the port at once, even if the server has not yet begun to use it.
func (c *healthCheck) close() { _, _ = c.listener.Close(), c.server.Close() }

func (c *healthCheck) listen(ctx context.Context) (err error) {
	if c.listener, err = new(net.ListenConfig).Listen(ctx, "tcp4", ":"+strconv.Itoa(int(c.port))); err != nil {
		return err
	}
	c.server = &http.Server{Handler: c, ReadTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(c.listener) }() // until it is closed
	return nil
}

func (c *healthCheck) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	endpoints := c.endpoints.Load()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Load-Balancing-Endpoint-Weight", strconv.FormatInt(endpoints, 10))
	if endpoints == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(map[string]any{
		"service":        map[string]string{"namespace": c.service.Namespace, "name": c.service.Name},
		"localEndpoints": endpoints,
	})
}
