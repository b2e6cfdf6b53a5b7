// Package delta compares versions of an object, field by field, and leaves out what only machines keep track of.
// It works on JSON, so it needs no schema, and it does no I/O.
package delta

import (
	"fmt"

	kjson "sigs.k8s.io/json"
)

// What changes as a side effect of a write, and so tells nothing of what anyone wanted.
var (
	bookkeepingMetadata    = []string{"resourceVersion", "generation", "managedFields", "uid", "creationTimestamp"}
	bookkeepingAnnotations = []string{
		"kubectl.kubernetes.io/last-applied-configuration",
		"deployment.kubernetes.io/revision",
		"deployment.kubernetes.io/revision-history",
		"deployment.kubernetes.io/desired-replicas",
		"deployment.kubernetes.io/max-replicas",
		"deprecated.daemonset.template.generation",
		"endpoints.kubernetes.io/last-change-trigger-time",
		"wake/answered",
	}
)

// Object is one version of an object, without its status and bookkeeping. It is nil where the object does not exist.
type Object map[string]any

// Parse reads an object as the log holds it. Given nothing, it gives nil.
func Parse(stored []byte) (Object, error) {
	if len(stored) == 0 {
		return nil, nil
	}
	var obj Object
	if err := kjson.UnmarshalCaseSensitivePreserveInts(stored, &obj); err != nil {
		return nil, fmt.Errorf("reading a stored object: %w", err)
	}
	delete(obj, "status")
	metadata, _ := obj["metadata"].(map[string]any)
	for _, name := range bookkeepingMetadata {
		delete(metadata, name)
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	for _, name := range bookkeepingAnnotations {
		delete(annotations, name)
	}
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return obj, nil
}
