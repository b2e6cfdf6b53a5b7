// Package report defines Wake's own routes and their answers, a file each. Like events, they only ever gain fields.
package report

// Routes that need no type of their own. docs/events.md lists their parameters.
const (
	EventsRoute = "/wake/v1/events"
	ImagesRoute = "/wake/v1/images"
)
