// Package agent makes a machine a node: it registers it, and runs its pods, its Service rules and its DNS.
//
// This package only wires the parts below it together. All of them reach the cluster through one link.
package agent

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/announce"
	"wake/agent/containers"
	"wake/agent/dns"
	"wake/agent/images"
	"wake/agent/isolation"
	"wake/agent/link"
	"wake/agent/logs"
	"wake/agent/node"
	"wake/agent/peers"
	"wake/agent/podnet"
	"wake/agent/pods"
	"wake/agent/proxy"
	"wake/agent/routing"
	"wake/agent/streams"
	"wake/agent/usage"
	"wake/agent/volumes"
	"wake/schemas/core"
)

// Config describes a node.
type Config struct {
	NodeName string
	NodeIP   netip.Addr
	// Taints are put on the Node when it is registered.
	Taints []corev1.Taint
	// Version is reported as the kubelet's.
	Version string
	// Dir is the agent's own folder, as an absolute path.
	Dir string
	// ContainerdAddress is the socket of an existing containerd. If it is empty, the agent runs its own.
	ContainerdAddress string
	// Mirrors lists, for a registry's host, the URLs to try before it.
	Mirrors map[string][]string
	// TrustedProxies are those in front of the node's own, whose forwarded headers it believes.
	TrustedProxies proxy.Ranges
	// PodCIDR and ServiceCIDR are the whole cluster's.
	PodCIDR, ServiceCIDR netip.Prefix
}

// runRoot is in memory, and so is empty after a boot.
const runRoot = "/run/wake"

// runDir follows from Dir, but is short enough for the path of a socket however long that is.
func (c Config) runDir() string {
	sum := sha256.Sum256([]byte(filepath.Clean(c.Dir)))
	return filepath.Join(runRoot, fmt.Sprintf("%x", sum[:4]))
}

func (c Config) runtimeConfig() containers.Config {
	return containers.Config{Dir: filepath.Join(c.Dir, "containerd"), RunDir: c.runDir(), Address: c.ContainerdAddress}
}

func (c Config) podFolders() pods.Folders {
	return pods.Folders{Dir: filepath.Join(c.Dir, "pods"), RunDir: filepath.Join(c.runDir(), "pods")}
}

// Run is the node's agent until ctx ends. It starts containerd while connect waits. Containers and their traffic go on after it.
func Run(ctx context.Context, config Config, connect func(context.Context) (*link.Link, error)) (err error) {
	a := &agent{Config: config}
	// Whatever fails first ends the rest. The link lives as long as this context.
	parts, partsCtx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		if err := a.open(partsCtx, parts, connect); err != nil {
			return err
		}
		return a.serve(partsCtx, parts)
	})
	if err = parts.Wait(); ctx.Err() != nil {
		err = nil
	}
	if a.runtime != nil {
		err = errors.Join(err, a.runtime.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", config.NodeName, err)
	}
	return nil
}

type agent struct {
	Config
	link    *link.Link
	runtime *containers.Runtime
	logs    *logs.Store
	storage volumes.Storage
}

func (a *agent) open(ctx context.Context, parts *errgroup.Group, connect func(context.Context) (*link.Link, error)) (err error) {
	opened := make(chan error, 1)
	parts.Go(func() (err error) {
		a.runtime, err = containers.Open(ctx, a.runtimeConfig())
		opened <- err
		return err
	})
	if a.link, err = connect(ctx); err != nil {
		return err
	}
	if err := <-opened; err != nil {
		return err
	}
	a.logs, err = logs.Open(filepath.Join(a.Dir, "logs"))
	return err
}

// serve starts the node's parts. The pod network has to wait for the Node to be given a range of addresses.
func (a *agent) serve(ctx context.Context, parts *errgroup.Group) error {
	registrar, err := node.NewRegistrar(a.link, node.Config{
		Name: a.NodeName, IP: a.NodeIP, Taints: a.Taints, Version: a.Version, RuntimeVersion: a.runtime.Version(), Dir: a.Dir, Ping: a.runtime.Ping,
		VolumeFolder: string(a.volumeFolder()),
	})
	if err != nil {
		return err
	}
	parts.Go(func() error { return registrar.Run(ctx) })
	parts.Go(func() error {
		return routing.Run(ctx, a.link, routing.Config{NodeIP: a.NodeIP, PodCIDR: a.PodCIDR, ServiceCIDR: a.ServiceCIDR})
	})
	parts.Go(func() error {
		proxy.Run(ctx, a.link, proxy.Config{NodeIP: a.NodeIP, Trusted: a.TrustedProxies})
		return nil
	})
	self, nodeCIDR, err := registrar.AwaitRange(ctx)
	if err != nil {
		return err
	}
	network, err := podnet.Open(ctx, podnet.Config{Dir: a.Dir, NodeIP: a.NodeIP, NodeCIDR: nodeCIDR, PodCIDR: a.PodCIDR, ServiceCIDR: a.ServiceCIDR})
	if err != nil {
		return err
	}
	parts.Go(func() error {
		peers.Run(ctx, a.link, func() peers.Config {
			nodeCIDR, mtu := network.Current()
			return peers.Config{Name: a.NodeName, IP: a.NodeIP, NodeCIDR: nodeCIDR, PodCIDR: a.PodCIDR, MTU: mtu}
		})
		return nil
	})
	parts.Go(func() error { announce.Run(ctx, a.link, a.NodeIP); return nil })
	if err := a.serveStorage(ctx, parts); err != nil {
		return err
	}
	enforcer, err := isolation.New(a.link, network, isolation.Config{Node: a.NodeName, PodCIDR: a.PodCIDR, ServiceCIDR: a.ServiceCIDR, RunDir: a.runDir()})
	if err != nil {
		return err
	}
	parts.Go(func() error { enforcer.Run(ctx); return nil })
	supervisor := a.servePods(ctx, parts, registrar, self, enforcer)
	registrar.NetworkReady(func(ctx context.Context, nodeCIDR netip.Prefix) error {
		defer supervisor.EvictOutside(nodeCIDR)
		return network.Move(ctx, nodeCIDR)
	})
	return nil
}

func (a *agent) servePods(ctx context.Context, parts *errgroup.Group, registrar *node.Registrar, self *corev1.Node, network pods.Network) *pods.Supervisor {
	clusterDNS := core.DNSServiceIP(a.ServiceCIDR)
	store := images.New(a.runtime.Client(), images.Config{Mirrors: a.Mirrors, Snapshotter: a.runtime.Snapshotter(), Root: a.Dir})
	supervisor := pods.New(pods.Config{
		Folders: a.podFolders(), NodeIP: a.NodeIP, ClusterDNS: clusterDNS, HostResolvConf: dns.HostResolvConf,
		Cluster: a.link, Network: network, Runtime: a.runtime, Images: store, Logs: a.logs, Storage: a.storage,
	}, self)
	server := &streams.Server{Pods: supervisor, Logs: a.logs, Import: func(ctx context.Context, archive io.Reader) ([]string, error) {
		defer supervisor.ImagesImported()
		return store.Import(ctx, archive)
	}, Usage: usage.NewMeter(supervisor.Containers).Read}
	parts.Go(func() error { return dns.Serve(ctx, clusterDNS, a.link.View) })
	parts.Go(func() error { return supervisor.Run(ctx) })
	parts.Go(func() error { return server.Serve(ctx, a.link.Listener()) })
	parts.Go(func() error { store.Collect(ctx); return nil })
	parts.Go(func() error { a.logs.Prune(ctx); return nil })

	evict := func(resource corev1.ResourceName) node.Remedy {
		return func(ctx context.Context) bool { return supervisor.Evict(ctx, resource) }
	}
	collect := func(ctx context.Context) bool { store.CollectNow(ctx); return false }
	parts.Go(func() error {
		registrar.Guard(ctx, corev1.NodeMemoryPressure, evict(corev1.ResourceMemory))
		return nil
	})
	parts.Go(func() error {
		registrar.Guard(ctx, corev1.NodeDiskPressure, collect, evict(corev1.ResourceEphemeralStorage))
		return nil
	})
	return supervisor
}
