package render

import (
	"cmp"
	"strings"

	"wake/ops/terminal"
	"wake/schemas"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
)

// Each of these gives one word, which cannot pass for several columns.

// qualified names an object with its namespace and without its group, as in deployments/shop/web.
func qualified(s event.Subject) string {
	s.Resource, _, _ = strings.Cut(s.Resource, ".")
	return terminal.Word(s.String())
}

// objectName is qualified without the namespace, as in deployments/web.
func objectName(s event.Subject) string {
	s.Namespace = ""
	return qualified(s)
}

// spokenName is objectName for a sentence or a command, as in deployment/web.
func spokenName(s event.Subject) string {
	if k := cmp.Or(schemas.Builtin.ByResource(s.Resource), gatewayapi.Kinds.ByResource(s.Resource)); k != nil {
		s.Resource = strings.ToLower(k.GVK.Kind)
	}
	return objectName(s)
}

func typeName(eventType string) string {
	return terminal.Word(strings.TrimPrefix(eventType, event.TypePrefix))
}
