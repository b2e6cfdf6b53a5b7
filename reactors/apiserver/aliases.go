package apiserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"strings"

	"go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// screenAliases refuses YAML that would be larger than a body may be, once its aliases were written out.
// The decoder's own bound counts nodes, and so lets a long string be repeated until the memory is full.
func screenAliases(contentType string, body []byte) error {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if !strings.HasSuffix(mediaType, "yaml") || bytes.IndexByte(body, '&') < 0 || json.Valid(body) {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal(body, &document); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if (anchors{}).size(&document) > maxBodyBytes {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("with its YAML aliases written out, it is more than %d bytes", maxBodyBytes))
	}
	return nil
}

// anchors has the size of each node that an alias may name.
type anchors map[*yaml.Node]int

// size counts a node's text and one byte for each node in it, until that is past the limit.
func (a anchors) size(node *yaml.Node) int {
	if node.Alias != nil {
		return a[node.Alias] // 0 from inside the anchor, which the decoder refuses
	}
	total := 1 + len(node.Value)
	for _, child := range node.Content {
		total = min(total+a.size(child), maxBodyBytes+1)
	}
	if node.Anchor != "" {
		a[node] = total
	}
	return total
}
