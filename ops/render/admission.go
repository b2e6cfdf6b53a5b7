package render

import (
	"fmt"

	"wake/schemas/event"
)

// mutation says what a webhook did, in words that follow "the".
func mutation(m event.Mutation) string {
	return fmt.Sprintf("webhook %s of mutatingwebhookconfiguration/%s %s", m.Webhook, m.Configuration, m.Deed())
}
