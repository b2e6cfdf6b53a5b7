package report

import "encoding/json"

// FieldChange is one field that differs between two versions of an object.
type FieldChange struct {
	// Path names list items by their key and quotes unusual names, as in
	// spec.template.spec.containers[name=web].image and metadata.labels["app.kubernetes.io/name"].
	Path string `json:"path"`
	// Old is absent for a field that was added, and New for one that was removed.
	Old json.RawMessage `json:"old,omitempty"`
	New json.RawMessage `json:"new,omitempty"`
}
