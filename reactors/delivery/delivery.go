// Package delivery sends the log's events to programs outside Wake, for as long as they are subscribed.
//
// A subscription is an object on the log. Each has a feed, which reads the projection at its own pace and hands what
// it selects to a webhook or a NATS queue. So the log is the only backlog: a receiver that is away costs no disk and
// holds nobody up. A feed's position moves only past what was acknowledged, and is saved a little later, which makes
// delivery at least once.
package delivery

import (
	"context"
	"log/slog"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/events"
	"wake/events/positions"
	"wake/projections"
	"wake/reactors/apiserver/store"
	"wake/schemas/kind"
	"wake/schemas/subscription"
)

// Config is what a Service draws on.
type Config struct {
	Store      *store.Store
	Catalog    *kind.Catalog
	Authorizer authorizer.Authorizer
	Broker     *events.Broker
	// ClusterKey is the root of every subscription's secrets.
	ClusterKey []byte
	// ListenNATS makes the broker reachable unless it is, and gives its URL. CA, in PEM, vouches for it.
	ListenNATS func() (url string, err error)
	CA         []byte
}

// Service keeps a feed running for each subscription, and serves the route that makes, lists and ends them.
type Service struct {
	config Config
	// admitting makes counting the subscriptions and adding one a single step.
	admitting sync.Mutex
	// inquiries are answered by Run, with the feeds once they match the log.
	inquiries chan chan<- []*feed
}

// New makes a service, whose route answers while Run does.
func New(config Config) *Service {
	return &Service{config: config, inquiries: make(chan chan<- []*feed)}
}

// Run delivers until ctx ends, and returns once every position is saved.
func (s *Service) Run(ctx context.Context) error {
	conn, err := s.config.Broker.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	book, err := positions.Open(ctx, conn)
	if err != nil {
		return err
	}
	running := &fleet{config: &s.config, book: book, feeds: map[types.UID]*feed{}}
	defer running.stop()

	projection := s.config.Store.Projection()
	var inquirer chan<- []*feed
	for {
		_, _, changed, err := projection.Changes(subscription.Subscriptions.Resource(), projection.Cursor().Seq)
		if err != nil {
			return err
		}
		feeds, err := running.reconcile(ctx)
		if err != nil {
			return err
		}
		if inquirer != nil {
			inquirer <- feeds
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			inquirer = nil
		case inquirer = <-s.inquiries:
		}
	}
}

// settle gives the feeds, by name, once those of new subscriptions have started and those of ended ones have stopped.
func (s *Service) settle(ctx context.Context) ([]*feed, error) {
	answer := make(chan []*feed, 1)
	for inquiries := s.inquiries; ; inquiries = nil {
		select {
		case inquiries <- answer:
		case feeds := <-answer:
			return feeds, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// fleet is the running feeds. Only Run touches it.
type fleet struct {
	config *Config
	book   *positions.Book
	feeds  map[types.UID]*feed
}

// reconcile makes the feeds match the log, and gives them by name.
func (f *fleet) reconcile(ctx context.Context) (feeds []*feed, err error) {
	subscriptions, err := stored(f.config.Store.Projection())
	if err != nil {
		return nil, err
	}
	wanted := map[types.UID]bool{}
	for _, sub := range subscriptions {
		if wanted[sub.UID] = true; f.feeds[sub.UID] == nil {
			started, err := startFeed(ctx, f.config, f.book, sub)
			if err != nil {
				return nil, err
			}
			f.feeds[sub.UID] = started
		}
		feeds = append(feeds, f.feeds[sub.UID])
	}
	for uid, running := range f.feeds {
		if !wanted[uid] {
			running.stop()
			delete(f.feeds, uid)
		}
	}
	if err := f.book.Prune(ctx, func(uid string) bool { return wanted[types.UID(uid)] }); err != nil && ctx.Err() == nil {
		slog.Warn("the positions of ended subscriptions are kept for now", "error", err)
	}
	return feeds, nil
}

func (f *fleet) stop() {
	for _, running := range f.feeds {
		running.stop()
	}
}

// stored reads the subscriptions that exist now, by name.
func stored(projection *projections.Projection) (all []*subscription.Subscription, err error) {
	now := projection.At(0)
	defer now.Close()
	for record, err := range now.Records(projections.Span{Prefix: subscription.Subscriptions.Resource() + "/"}) {
		if err != nil {
			return nil, err
		}
		sub, err := subscription.Subscriptions.Decode(record.Object)
		if err != nil {
			return nil, err
		}
		all = append(all, sub.(*subscription.Subscription))
	}
	return all, nil
}
