package scheduler

import (
	"math/rand/v2"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/admissionregistration"
	"wake/schemas/kind"
)

// lotsFor gives what a pod draws from when several nodes are equally good. A bind that waits for a webhook outlasts its
// decision, and starts again if the next one names another node. So where there are webhooks, a pod always draws the same.
func lotsFor(in loop.Input) func(podEntry) *rand.Rand {
	if exists(in.View, admissionregistration.MutatingWebhookConfigurations.Kind) || exists(in.View, admissionregistration.ValidatingWebhookConfigurations.Kind) {
		return func(entry podEntry) *rand.Rand { return rand.New(rand.NewPCG(uint64(entry.Marks.Created), 0)) }
	}
	shared := in.Rand()
	return func(podEntry) *rand.Rand { return shared }
}

func exists(v *view.View, k *kind.Kind) bool {
	for range v.In(k, "") {
		return true
	}
	return false
}
