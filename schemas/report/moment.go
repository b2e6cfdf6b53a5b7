package report

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
)

const (
	// PastPrefix is followed by a sequence, a time or an age to make a server URL's path for the API as it was then.
	PastPrefix = "/at/"
	// MomentRoute answers GET ?at=WHEN with a Moment.
	MomentRoute = "/wake/v1/moment"
)

// Moment is the last event at some point on the log.
type Moment struct {
	Seq  event.Seq        `json:"seq"`
	Time metav1.MicroTime `json:"time"`
}
