package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"wake/ops/example"
	"wake/ops/isolate"
)

// deployHello applies the example, and returns the URL of its node port once that answers.
func (c *cluster) deployHello() string {
	c.t.Helper()
	c.Apply(example.Manifest)
	c.Kubectl("rollout status deployment/hello")
	url := "http://" + isolate.HostIP + ":" + c.Kubectl("get service hello -o jsonpath={.spec.ports[0].nodePort}")
	c.awaitAll(url, c.helloPods())
	return url
}

func (c *cluster) helloPods() []string {
	c.t.Helper()
	return strings.Fields(c.Kubectl("get pods -l app=hello -o jsonpath={.items[*].metadata.name}"))
}

// awaitAll calls from outside until each of these pods has answered.
func (c *cluster) awaitAll(url string, pods []string) {
	c.t.Helper()
	silent := slices.Clone(pods)
	isolate.Await(c.t, func() error {
		pod, err := whoAnswers(c.outside, url)
		if silent = slices.DeleteFunc(silent, func(name string) bool { return name == pod }); err == nil && len(silent) > 0 {
			err = fmt.Errorf("%v did not answer at %s", silent, url)
		}
		return err
	})
}

// whoAnswers makes one request, on a connection of its own, and names the pod that answered.
func whoAnswers(from isolate.Network, url string) (string, error) {
	const timeout = 20 * time.Second
	client := http.Client{Timeout: timeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(_ context.Context, protocol, address string) (net.Conn, error) {
			return from.Dial(protocol, address, timeout)
		},
	}}
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return strings.TrimSpace(strings.TrimPrefix(string(body), "Hello from ")), err
}

// startClient starts a pod named client, for the commands of the example's program.
func (c *cluster) startClient() {
	c.t.Helper()
	c.Kubectl("run client --image=" + example.Image + " -- sleep")
	c.Kubectl("wait --for=condition=Ready --timeout=60s pod/client")
}

// loggedEvent is the part of the event format that these tests rely on.
type loggedEvent struct{ ID, Type, Subject, Actor, Cause, Root string }

func (c *cluster) events(arguments string) []loggedEvent {
	c.t.Helper()
	var all []loggedEvent
	for line := range strings.Lines(c.Wake("log -o json " + arguments)) {
		var e loggedEvent
		must(c.t, json.Unmarshal([]byte(line), &e))
		all = append(all, e)
	}
	return all
}
