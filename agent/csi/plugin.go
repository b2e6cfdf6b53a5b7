package csi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/util/validation"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"wake/projections/view"
	"wake/schemas/core"
)

const registrationTimeout = 30 * time.Second

// plugin is a driver that has answered on this node.
type plugin struct {
	spec.NodeClient
	name         string
	conn         *grpc.ClientConn
	info         *spec.NodeGetInfoResponse
	capabilities []spec.NodeServiceCapability_RPC_Type
}

func (p *plugin) can(c spec.NodeServiceCapability_RPC_Type) bool {
	return slices.Contains(p.capabilities, c)
}

func (p *plugin) topology() map[string]string { return p.info.GetAccessibleTopology().GetSegments() }

func dial(path string) (*grpc.ClientConn, error) {
	// A driver's container may restart behind a registrar that stays, and gRPC would wait up to two minutes to notice.
	retry := backoff.DefaultConfig
	retry.MaxDelay = time.Second
	return grpc.NewClient("unix:"+strings.TrimPrefix(path, "unix://"), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: registrationTimeout}))
}

// register speaks the kubelet's protocol with a registrar. It gives the driver if that has answered, even with an error.
func (n *Node) register(ctx context.Context, path string) (*plugin, error) {
	ctx, cancel := context.WithTimeout(ctx, registrationTimeout)
	defer cancel()
	conn, err := dial(path)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	registrar := registration.NewRegistrationClient(conn)
	info, err := registrar.GetInfo(ctx, &registration.InfoRequest{})
	if err != nil {
		return nil, err
	}
	p, err := connect(ctx, info, path)
	if err == nil {
		err = n.admit(ctx, p)
	}
	outcome := &registration.RegistrationStatus{PluginRegistered: err == nil}
	if err != nil {
		outcome.Error = err.Error()
	}
	_, unheard := registrar.NotifyRegistrationStatus(ctx, outcome)
	return p, cmp.Or(err, unheard)
}

func connect(ctx context.Context, info *registration.PluginInfo, socket string) (*plugin, error) {
	speaksV1 := func(version string) bool { return strings.HasPrefix(strings.TrimPrefix(version, "v")+".", "1.") }
	switch {
	case info.GetType() != registration.CSIPlugin:
		return nil, fmt.Errorf("a %s is not supported, only a %s", info.GetType(), registration.CSIPlugin)
	case len(validation.IsDNS1123Subdomain(strings.ToLower(info.GetName()))) > 0:
		return nil, fmt.Errorf("%q is not a driver's name", info.GetName())
	case !slices.ContainsFunc(info.GetSupportedVersions(), speaksV1):
		return nil, fmt.Errorf("driver %s speaks CSI %v, and not 1.x", info.GetName(), info.GetSupportedVersions())
	}
	conn, err := dial(cmp.Or(info.GetEndpoint(), socket))
	if err != nil {
		return nil, err
	}
	p := &plugin{NodeClient: spec.NewNodeClient(conn), name: info.GetName(), conn: conn}
	if err := p.inquire(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("driver %s: %w", p.name, err), conn.Close())
	}
	return p, nil
}

func (p *plugin) inquire(ctx context.Context) (err error) {
	if p.info, err = p.NodeGetInfo(ctx, &spec.NodeGetInfoRequest{}); err != nil {
		return fmt.Errorf("NodeGetInfo: %w", err)
	}
	if p.info.GetNodeId() == "" {
		return errors.New("NodeGetInfo gave no node id")
	}
	offered, err := p.NodeGetCapabilities(ctx, &spec.NodeGetCapabilitiesRequest{})
	if err != nil {
		return fmt.Errorf("NodeGetCapabilities: %w", err)
	}
	for _, c := range offered.GetCapabilities() {
		p.capabilities = append(p.capabilities, c.GetRpc().GetType())
	}
	return nil
}

// admit makes a driver known, on the node and to the cluster.
func (n *Node) admit(ctx context.Context, p *plugin) error {
	node, _ := view.Get(n.cluster.View(), core.Nodes, "", n.cluster.Node())
	for key, value := range p.topology() {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(faults) > 0 {
			return fmt.Errorf("its topology %s=%s cannot be a label: %s", key, value, faults[0])
		}
		if node.Object != nil && cmp.Or(node.Object.Labels[key], value) != value {
			return fmt.Errorf("its topology has %s=%s, but the node's label says %s", key, value, node.Object.Labels[key])
		}
	}
	n.mu.Lock()
	n.plugins[p.name] = p
	n.mu.Unlock()
	return n.announce(ctx, n.driverChanges)
}

func (n *Node) plugin(driver string) (*plugin, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := n.plugins[driver]; p != nil {
		return p, nil
	}
	return nil, n.unregistered(driver)
}

func (n *Node) unregistered(driver string) error {
	return fmt.Errorf("CSI driver %s is not registered on node %s", driver, n.cluster.Node())
}
