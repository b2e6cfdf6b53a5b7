// Package streams serves the subresources that reach into a running pod: log, exec, attach and portforward.
// It checks a request against the pod, and relays it to the agent of the pod's node.
package streams

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/registry/rest"

	"wake/schemas/podspec"
)

// Agents is the way to pods.
type Agents struct {
	Pods rest.Getter
	// Dial opens a connection on which the node's agent speaks plain HTTP.
	Dial func(ctx context.Context, node string) (net.Conn, error)
}

func (a Agents) pod(ctx context.Context, name string) (*corev1.Pod, error) {
	obj, err := a.Pods.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return obj.(*corev1.Pod), nil
}

// transport reaches one node whatever the URL's host, and keeps no connection.
func (a Agents) transport(node string) *http.Transport {
	return &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := a.Dial(ctx, node)
			if err != nil {
				return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot reach the agent of node %s: %v", node, err))
			}
			return conn, nil
		},
	}
}

// location is where an agent serves an action on a pod or on one of its containers.
func location(action string, pod *corev1.Pod, container string, query url.Values) *url.URL {
	base := url.URL{Scheme: "http", Host: "agent", Path: "/", RawQuery: query.Encode()}
	return base.JoinPath(action, pod.Namespace, pod.Name, container)
}

// chooseContainer checks the container that a request names. Only a pod with one container needs no name.
func chooseContainer(pod *corev1.Pod, name string) (string, error) {
	if name == "" && len(pod.Spec.Containers) == 1 {
		return pod.Spec.Containers[0].Name, nil
	}
	var all []string
	for c := range podspec.AllContainers(&pod.Spec) {
		all = append(all, c.Name)
	}
	switch {
	case name == "":
		return "", apierrors.NewBadRequest(fmt.Sprintf("a container name must be specified for pod %s, choose one of: [%s]", pod.Name, strings.Join(all, " ")))
	case !slices.Contains(all, name):
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", name, pod.Name))
	default:
		return name, nil
	}
}
