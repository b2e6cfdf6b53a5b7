package main

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// manners are the webhooks.
type manners struct{}

func (manners) Default(_ context.Context, g *Greeting) error {
	g.Spec.Word = cmp.Or(g.Spec.Word, "Hello")
	return nil
}

func (manners) ValidateCreate(_ context.Context, g *Greeting) (admission.Warnings, error) {
	if g.Spec.Whom == "nobody" {
		return nil, errors.New("greet somebody")
	}
	return nil, nil
}

func (m manners) ValidateUpdate(ctx context.Context, _, g *Greeting) (admission.Warnings, error) {
	return m.ValidateCreate(ctx, g)
}

func (manners) ValidateDelete(context.Context, *Greeting) (admission.Warnings, error) {
	return nil, nil
}
