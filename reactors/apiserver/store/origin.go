package store

import (
	"context"
	"fmt"

	"wake/schemas/event"
)

// Origin is who makes a write, and why.
type Origin struct {
	Actor    string
	Request  *event.Request
	Decision *event.Decision
	// Type overrides the event type that follows from the kind and the change.
	Type, Reason string
	Cause        event.Seq
	Notices      []event.Notice

	admitted admitted
}

type originKey struct{}

// WithOrigin attributes the writes made with the returned context. Writes to one object under one origin become one event.
func WithOrigin(ctx context.Context, origin *Origin) context.Context {
	return context.WithValue(ctx, originKey{}, origin)
}

// Doing says what a request to one of Wake's own routes does with the returned context, and why.
func Doing(ctx context.Context, verb, reason string) context.Context {
	origin := *ctx.Value(originKey{}).(*Origin)
	request := *origin.Request
	request.Verb, origin.Request, origin.Reason = verb, &request, reason
	return WithOrigin(ctx, &origin)
}

func originOf(ctx context.Context, written event.Subject) (*Origin, error) {
	origin, ok := ctx.Value(originKey{}).(*Origin)
	if !ok {
		return nil, fmt.Errorf("a write to %s has no origin", written)
	}
	return origin, nil
}
