package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/report"
)

// AgentNodes lists the nodes that have an agent, and so can hold images.
func (c *Client) AgentNodes(ctx context.Context) ([]string, error) {
	var nodes corev1.NodeList
	if err := c.decode(ctx, http.MethodGet, "/api/v1/nodes", nil, nil, &nodes); err != nil {
		return nil, err
	}
	var names []string
	for _, node := range nodes.Items {
		if node.Status.NodeInfo.ContainerRuntimeVersion != "" {
			names = append(names, node.Name)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("no node runs an agent yet; see `wake kubectl get nodes`")
	}
	return names, nil
}

// ImportImages loads an OCI or Docker archive into a node, and gives the names of the images in it.
func (c *Client) ImportImages(ctx context.Context, node string, archive io.Reader) (names []string, err error) {
	if err := c.decode(ctx, http.MethodPost, report.ImagesRoute, url.Values{"node": {node}}, io.NopCloser(archive), &names); err != nil {
		return nil, fmt.Errorf("importing into node %s: %w", node, err)
	}
	return names, nil
}
