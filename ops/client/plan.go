package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/cli-runtime/pkg/resource"

	"wake/schemas/event"
	"wake/schemas/report"
)

// Plan reads manifests as `kubectl apply` does, and asks what applying them would lead to.
func (c *Client) Plan(ctx context.Context, files *resource.FilenameOptions) (*report.Plan, error) {
	namespace, explicit, err := c.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	manifests, err := resource.NewBuilder(c.flags).Unstructured().ContinueOnError().
		NamespaceParam(namespace).DefaultNamespace().FilenameParam(explicit, files).Flatten().Do().Infos()
	if err != nil {
		return nil, err
	} else if len(manifests) == 0 {
		return nil, errors.New("the files hold no object")
	}
	request := report.PlanRequest{Objects: make([]json.RawMessage, len(manifests))}
	for i, manifest := range manifests {
		if manifest.Name == "" {
			return nil, fmt.Errorf("%s: a %s has no metadata.name", manifest.Source, manifest.Mapping.GroupVersionKind.Kind)
		}
		if request.Objects[i], err = event.Marshal(manifest.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Source, err)
		}
	}
	body, err := event.Marshal(request)
	if err != nil {
		return nil, err
	}
	plan := &report.Plan{}
	return plan, c.decode(ctx, http.MethodPost, report.PlanRoute, nil, bytes.NewReader(body), plan)
}
