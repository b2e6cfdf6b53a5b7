// Package meter asks agents what their nodes and pods use. It asks only when it is asked, and shares each answer
// for a few seconds, so the work on a node does not grow with the number of autoscalers and clients.
package meter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"wake/schemas/nodelink"
)

const (
	// shelfLife is how long an answer, or the lack of one, stands.
	shelfLife = 5 * time.Second
	patience  = 10 * time.Second
	// fanOut is how many nodes one reader asks at a time.
	fanOut         = 256
	maxAnswerBytes = 4 << 20
)

// Meter reads nodes.
type Meter struct {
	dial    func(ctx context.Context, node string) (net.Conn, error)
	answers *cache.Expiring
	asking  singleflight.Group
}

// New takes the way to a connection on which a node's agent speaks plain HTTP.
func New(dial func(ctx context.Context, node string) (net.Conn, error)) *Meter {
	return &Meter{dial: dial, answers: cache.NewExpiring()}
}

// Nodes gives the usage of those of the named nodes that answer. It is shared, and must not be changed.
func (m *Meter) Nodes(ctx context.Context, names []string) map[string]*nodelink.Usage {
	answers := make([]*nodelink.Usage, len(names))
	var asking errgroup.Group
	asking.SetLimit(fanOut)
	for i, name := range names {
		asking.Go(func() error {
			answers[i] = m.node(ctx, name)
			return nil
		})
	}
	_ = asking.Wait() // none fails
	byName := map[string]*nodelink.Usage{}
	for i, answer := range answers {
		if answer != nil {
			byName[names[i]] = answer
		}
	}
	return byName
}

// Pods gives the usage of those of the pods that run. A node is believed only about its own.
func (m *Meter) Pods(ctx context.Context, pods []*corev1.Pod) map[types.UID]nodelink.PodUsage {
	var names []string
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodRunning {
			names = append(names, pod.Spec.NodeName)
		}
	}
	slices.Sort(names)
	nodes, byUID := m.Nodes(ctx, slices.Compact(names)), map[types.UID]nodelink.PodUsage{}
	for _, pod := range pods {
		if node := nodes[pod.Spec.NodeName]; node != nil && pod.Status.Phase == corev1.PodRunning {
			if usage, ok := node.Pods[pod.UID]; ok {
				byUID[pod.UID] = usage
			}
		}
	}
	return byUID
}

// node gives nil if there is no answer.
func (m *Meter) node(ctx context.Context, name string) *nodelink.Usage {
	if answer, ok := m.answers.Get(name); ok {
		return answer.(*nodelink.Usage)
	}
	if ctx.Err() != nil {
		return nil
	}
	answered := m.asking.DoChan(name, func() (any, error) {
		// Others may be waiting for the same answer, so it does not end with the one who asked first.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		usage, err := m.ask(ctx, name)
		if err != nil {
			slog.Debug("cannot read a node's usage", "node", name, "error", err)
		}
		m.answers.Set(name, usage, shelfLife)
		return usage, nil
	})
	select {
	case result := <-answered:
		return result.Val.(*nodelink.Usage)
	case <-ctx.Done():
		return nil
	}
}

func (m *Meter) ask(ctx context.Context, node string) (*nodelink.Usage, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://agent"+nodelink.UsagePath, nil)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return m.dial(ctx, node) },
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its agent answers %s", response.Status)
	}
	var usage nodelink.Usage
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&usage); err != nil {
		return nil, fmt.Errorf("reading its agent's answer: %w", err)
	}
	return &usage, nil
}
