package render

import (
	"testing"

	"wake/schemas/event"
)

func TestAKindThatWakeKnowsIsSpokenInTheSingular(t *testing.T) {
	for resource, want := range map[string]string{
		"deployments.apps":                     "deployment/web",
		"httproutes.gateway.networking.k8s.io": "httproute/web",
		"widgets.example.com":                  "widgets/web",
	} {
		if got := spokenName(event.Subject{Resource: resource, Namespace: "shop", Name: "web"}); got != want {
			t.Errorf("one of %s is spoken of as %s, want %s", resource, got, want)
		}
	}
}
