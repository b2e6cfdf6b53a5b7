package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// reporter keeps on the Node which ports the proxy cannot open. From there it reaches each Ingress's and Gateway's status.
type reporter struct {
	link    Link
	unbound atomic.Pointer[map[int32]string] // nil until the ports have been tried
	pokes   chan struct{}
}

func newReporter(l Link) *reporter { return &reporter{link: l, pokes: make(chan struct{}, 1)} }

func (r *reporter) set(unbound map[int32]string) {
	r.unbound.Store(&unbound)
	poke(r.pokes)
}

func (r *reporter) run(ctx context.Context) {
	self := core.Nodes.Subject("", r.link.Node())
	r.link.Observe(func(_ *view.View, changes []view.Change) {
		if slices.ContainsFunc(changes, func(c view.Change) bool { return c.Subject == self }) {
			poke(r.pokes)
		}
	})
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.pokes:
		case <-retry:
		}
		if err := r.report(ctx); err != nil && ctx.Err() == nil {
			if retry = time.After(retryPause); !errors.Is(err, loop.ErrStale) {
				slog.Warn("cannot report the proxy's ports, and will try again", "error", err)
			}
		}
	}
}

func (r *reporter) report(ctx context.Context) error {
	unbound := r.unbound.Load()
	node, ok := view.Get(r.link.View(), core.Nodes, "", r.link.Node())
	if !ok || unbound == nil || maps.Equal(*unbound, routes.Unbound(node.Object)) {
		return nil
	}
	next := node.Object.DeepCopy()
	delete(next.Annotations, routes.UnboundAnnotation)
	change := loop.UpdateStatus(core.Nodes, next).As(event.ProxyPortsOpened).Because("the proxy has all the ports that it needs")
	if len(*unbound) > 0 {
		text, err := json.Marshal(*unbound)
		if err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, routes.UnboundAnnotation, string(text))
		var faults []string
		for _, port := range slices.Sorted(maps.Keys(*unbound)) {
			faults = append(faults, fmt.Sprintf("port %d: %s", port, (*unbound)[port]))
		}
		change = change.As(event.ProxyPortUnavailable).Because("the proxy cannot listen on %s", strings.Join(faults, "; "))
		change = change.Noticing(event.Notice{Warning: true, Reason: change.Type, Message: change.Reason})
	}
	_, err := r.link.Commit(ctx, change)
	return err
}
