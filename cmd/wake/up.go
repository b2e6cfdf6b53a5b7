package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"wake/ops/cluster"
	"wake/schemas/feature"
)

func upCommand() *cobra.Command {
	o := cluster.DefaultOptions()
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a cluster on this machine, in the foreground",
		Long: `Run a cluster on this machine, in the foreground: the log, the API, the reactors and the node's agent.
Run the same command at every boot. Pods keep running when it stops; "wake down" removes them.`,
		Args: cobra.NoArgs,
	}
	logging, flags := machineFlags(cmd, &o), cmd.Flags()
	flags.StringVar(&o.Restore, "restore", "", "`FILE` from \"wake backup\" to bring back, unless the data directory was restored from it already")
	cmd.RunE = interruptible(func(ctx context.Context, _ []string) error {
		cluster.LogTo(os.Stderr, *logging)
		return cluster.Up(ctx, o)
	})
	return cmd
}

// machineFlags gives a command the flags that `wake up` and `wake join` share, and returns how it is to log.
func machineFlags(cmd *cobra.Command, o *cluster.Options) *cluster.Logging {
	var logging cluster.Logging
	flags := cmd.Flags()
	flags.StringVar(&o.DataDir, "data-dir", o.DataDir, "where this machine keeps its keys and images, and a server the log")
	flags.StringVar(&o.AdvertiseAddress, "advertise-address", "", "IPv4 address at which others reach this machine (default: that of the default route)")
	flags.StringVar(&o.NodeName, "node-name", "", "this node's name (default: the host name)")
	flags.StringSliceVar(&o.NodeTaints, "node-taint", nil, "`KEY[=VALUE]:EFFECT` to put on the node when it registers; repeatable")
	flags.DurationVar(&o.NodeGrace, "node-grace", o.NodeGrace, "how long a node may be silent before this server, when it leads, counts it as lost; 0 means for ever")
	flags.StringVar(&o.ContainerdAddress, "containerd-address", "", "socket of a running containerd (default: run a private one)")
	flags.StringArrayVar(&o.RegistryMirrors, "registry-mirror", nil, "`REGISTRY=URL` to try before the registry itself; repeatable")
	flags.StringSliceVar(&o.TrustedProxies, "trusted-proxies", nil, "`RANGE` of proxies in front of this node, whose forwarded headers its own proxy believes; repeatable")
	flags.TextVar(&logging.Level, "log-level", slog.LevelInfo, "`level` of Wake's own messages: debug, info, warn or error")
	flags.TextVar(&logging.Format, "log-format", cluster.TextLogs, "`format` of those messages: text or json")
	serverFlags(cmd, o)
	return &logging
}

// serverFlags are those that only a server uses.
func serverFlags(cmd *cobra.Command, o *cluster.Options) {
	flags := cmd.Flags()
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "file that gets an administrator's credentials (default: kubeconfig in the data directory)")
	flags.Uint16Var(&o.Port, "port", o.Port, "port of the API")
	flags.StringVar(&o.NATSPort, "nats-port", "", "`PORT` for agents and NATS clients, opened once one needs it, or off (default: --port plus 100)")
	flags.StringVar(&o.PeerPort, "peer-port", "", "`PORT` on which servers replicate the log, opened once there are three (default: --port plus 200)")
	flags.StringSliceVar(&o.TLSSANs, "tls-san", nil, "another `NAME` or address by which clients reach this server, such as a load balancer's; repeatable")
	flags.StringVar(&o.PodCIDR, "pod-cidr", o.PodCIDR, "range of pods' addresses, a /24 for each node")
	flags.StringVar(&o.ServiceCIDR, "service-cidr", o.ServiceCIDR, "range of Services' addresses")
	flags.StringSliceVar(&o.LoadBalancerPool, "load-balancer-pool", nil, "`RANGE` of addresses for LoadBalancer Services, as a CIDR or FIRST-LAST; repeatable, and the same on every server (default: use the nodes' addresses)")
	flags.BoolVar(&o.NoAgent, "no-agent", false, "run no pods here, which needs no root")
	flags.StringSliceVar(&o.Disable, "disable", nil, fmt.Sprintf("built-in `FEATURE` to turn off, among %v; repeatable, and the same on every server", feature.All))
	storageFlags(cmd, &o.StorageOptions)
	oidcFlags(cmd, &o.OIDC)
}

func oidcFlags(cmd *cobra.Command, o *cluster.OIDCOptions) {
	flags := cmd.Flags()
	flags.StringVar(&o.IssuerURL, "oidc-issuer-url", "", "`URL` of an OpenID Connect provider whose ID tokens sign people in")
	flags.StringVar(&o.ClientID, "oidc-client-id", "", "audience that those tokens must have")
	flags.StringVar(&o.CAFile, "oidc-ca-file", "", "`FILE` with the CA of the provider's certificate (default: the host's roots)")
	flags.StringVar(&o.UsernameClaim, "oidc-username-claim", "", "`CLAIM` with the user's name, such as email (default: sub)")
	flags.StringVar(&o.UsernamePrefix, "oidc-username-prefix", "", "put before that name, or - for nothing (default: the issuer and #, but nothing for email)")
	flags.StringVar(&o.GroupsClaim, "oidc-groups-claim", "", "`CLAIM` with the user's groups")
	flags.StringVar(&o.GroupsPrefix, "oidc-groups-prefix", "", "put before each of those groups")
	flags.StringArrayVar(&o.RequiredClaims, "oidc-required-claim", nil, "`CLAIM=VALUE` that a token must have; repeatable")
}
