package outbound

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/nodelink"
)

// maxComplaint is how much of an agent's refusal is quoted.
const maxComplaint = 512

// Tunnel reaches pods through their nodes' agents. It is for a server that runs no agent, and so has no route to them.
type Tunnel struct {
	View func() *view.View
	// DialNode opens a connection on which a node's agent speaks plain HTTP.
	DialNode func(ctx context.Context, node string) (net.Conn, error)
}

// Wrap makes the calls to webhooks behind Services use the tunnel. It is a webhook.AuthenticationInfoResolverWrapper.
func (t Tunnel) Wrap(direct webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
	return &webhook.AuthenticationInfoResolverDelegator{
		ClientConfigForFunc: direct.ClientConfigFor,
		ClientConfigForServiceFunc: func(name, namespace string, port int) (*rest.Config, error) {
			config, err := direct.ClientConfigForService(name, namespace, port)
			if err == nil {
				config.Dial = t.Dial
			}
			return config, err
		},
	}
}

// Dial connects to an address: through the node whose pod range has it or, if none has, directly.
func (t Tunnel) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	node := t.nodeOf(address)
	if node == "" {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	conn, err := t.DialNode(ctx, node)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })() // fails only once it is closed
	if err := connect(conn, address); err != nil {
		conn.Close()
		return nil, fmt.Errorf("connecting to %s through node %s: %w", address, node, err)
	}
	return conn, nil
}

func (t Tunnel) nodeOf(address string) string {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return ""
	}
	for node := range view.List(t.View(), core.Nodes, "") {
		if pods, err := netip.ParsePrefix(node.Object.Spec.PodCIDR); err == nil && pods.Contains(target.Addr()) {
			return node.Object.Name
		}
	}
	return ""
}

// connect asks an agent to join conn to an address. A TLS server says nothing until it is spoken to, so the reader's
// buffer can hold no more than the agent's answer.
func connect(conn net.Conn, address string) error {
	request, err := http.NewRequest(http.MethodPost, "http://agent"+nodelink.ConnectPath+address, nil)
	if err != nil {
		return err
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode == http.StatusSwitchingProtocols {
		return nil
	}
	complaint, _ := io.ReadAll(io.LimitReader(answer.Body, maxComplaint)) // the status will do without it
	return fmt.Errorf("%s: %s", answer.Status, complaint)
}
