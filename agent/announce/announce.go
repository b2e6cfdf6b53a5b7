// Package announce answers ARP for the addresses of the pool that the cluster has given this node to announce.
//
// The addresses are on no link. The agent itself answers, so a node whose agent has stopped falls silent, and none of the
// machine's own programs can be reached at them. What arrives is led on by the rules that every node has for the Service.
package announce

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"wake/projections/view"
	"wake/schemas/core"
)

// Cluster is the part of the agent's link that tells what to announce, and whether that still holds.
type Cluster interface {
	Node() string
	View() *view.View
	Observe(func(v *view.View, changes []view.Change))
	Touch(context.Context) error
}

// Run announces until ctx ends. While the node has no address to announce, it has no socket and no timer.
func Run(ctx context.Context, cluster Cluster, nodeIP netip.Addr) {
	a := &announcer{cluster: cluster, nodeIP: nodeIP, changed: make(chan struct{}, 1)}
	cluster.Observe(func(_ *view.View, changes []view.Change) {
		if slices.ContainsFunc(changes, func(c view.Change) bool { return c.Kind == core.Services.Kind }) {
			select {
			case a.changed <- struct{}{}:
			default:
			}
		}
	})
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if len(a.addresses()) > 0 {
			if err := a.serve(ctx); !errors.Is(err, errNoneLeft) && ctx.Err() == nil {
				slog.Error("cannot announce the addresses of LoadBalancers, and will try again", "error", err)
				retry = time.After(5 * beat)
			}
		}
		select {
		case <-ctx.Done():
		case <-a.changed:
		case <-retry:
		}
	}
}

var errNoneLeft = errors.New("no address is left to announce")

type announcer struct {
	cluster Cluster
	nodeIP  netip.Addr
	changed chan struct{}
}

func (a *announcer) addresses() (ips []netip.Addr) {
	for svc := range view.Indexed(a.cluster.View(), core.Services, core.AnnouncedBy(a.cluster.Node())) {
		if ip := core.PoolAddress(svc.Object); ip.Is4() {
			ips = append(ips, ip)
		}
	}
	return ips
}

// serve joins a speaker to the wire and the cluster.
func (a *announcer) serve(ctx context.Context) error {
	w, err := openWire()
	if err != nil {
		return err
	}
	heard, touched := make(chan packet), make(chan time.Time)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return w.listen(ctx, heard) })
	parts.Go(func() error { return a.keepInTouch(ctx, touched) })
	parts.Go(func() error {
		defer w.close()
		beats := time.NewTicker(beat)
		defer beats.Stop()
		s := &speaker{}
		for err := a.refresh(s); err == nil; {
			select {
			case <-ctx.Done():
				return nil
			case p := <-heard:
				w.send(s.hear(p, time.Now()))
				continue
			case asked := <-touched:
				s.confirm(asked)
			case <-a.changed:
				err = a.refresh(s)
			case <-beats.C: // links come and go as well
				err = a.refresh(s)
			}
			w.send(s.proclaim(time.Now()))
		}
		return errNoneLeft
	})
	return parts.Wait()
}

// refresh tells a speaker what to announce, and where. It fails only with errNoneLeft.
func (a *announcer) refresh(s *speaker) error {
	ips := a.addresses()
	if len(ips) == 0 {
		return errNoneLeft
	}
	places, err := locate(ips, a.nodeIP)
	if err != nil {
		slog.Debug("cannot find the links on which to announce", "error", err)
		places = s.placesOf(ips)
	}
	s.hold(places)
	return nil
}

// keepInTouch passes on the time of asking whenever the leader has answered.
func (a *announcer) keepInTouch(ctx context.Context, touched chan<- time.Time) error {
	for ctx.Err() == nil {
		asked := time.Now()
		round, cancel := context.WithTimeout(ctx, beat)
		if a.cluster.Touch(round) == nil {
			select {
			case touched <- asked:
			case <-round.Done():
			}
		}
		<-round.Done()
		cancel()
	}
	return nil
}
