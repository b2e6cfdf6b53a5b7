package event

import _ "embed"

// Schema is the envelope's JSON Schema.
//
//go:embed event.schema.json
var Schema string
