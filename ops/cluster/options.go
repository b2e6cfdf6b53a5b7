package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/apis/apiserver"

	"wake/agent"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/member"
	"wake/schemas/nodelink"
	"wake/schemas/pool"
)

// Options are the flags of `wake up` and `wake join`, as typed. An empty one takes its default.
type Options struct {
	DataDir, Kubeconfig  string
	AdvertiseAddress     string
	Port                 uint16
	NATSPort, PeerPort   string
	TLSSANs              []string
	PodCIDR, ServiceCIDR string
	NodeName             string
	NodeTaints           []string
	NodeGrace            time.Duration // 0 means for ever
	NoAgent              bool
	ContainerdAddress    string
	RegistryMirrors      []string
	TrustedProxies       []string
	Restore              string
	Disable              []string
	LoadBalancerPool     []string
	OIDC                 OIDCOptions
	StorageOptions
	// StandIns has no flag. They are reactors that play the agents' part, in tests and benchmarks.
	StandIns []loop.Reactor
	// OnGrowth has no flag. It lets a test stop a server at each step.
	OnGrowth func(GrowthStep)
	// OnRest has no flag. It tells a test of each event after which the reactors have nothing to do, and must not block.
	OnRest func(event.Seq)
}

// DefaultOptions are those that do not depend on the machine's network.
func DefaultOptions() Options {
	return Options{DataDir: DefaultDataDir(), Port: 6443, PodCIDR: "10.244.0.0/16", ServiceCIDR: "10.96.0.0/16", NodeGrace: nodelink.DefaultGrace}
}

const systemDataDir = "/var/lib/wake"

// DefaultDataDir is /var/lib/wake for root, and ~/.wake for anyone else.
func DefaultDataDir() string {
	if home, err := os.UserHomeDir(); err == nil && os.Geteuid() != 0 {
		return filepath.Join(home, ".wake")
	}
	return systemDataDir
}

// config is the options, checked and completed.
type config struct {
	dataDir, kubeconfig string
	backup              string // the file to restore, if any
	api, peer           netip.AddrPort
	sanNames            []string
	sanAddresses        []netip.Addr
	onGrowth            func(GrowthStep)
	onRest              func(event.Seq)
	natsPort            uint16 // 0 if it is off
	nodeGrace           time.Duration
	noAgent             bool
	features            feature.Set
	pool                pool.Pool
	standIns            []loop.Reactor
	provider            *apiserver.JWTAuthenticator // nil if there is none
	storage
	// node names this machine and holds the cluster's ranges even if it runs no agent.
	node agent.Config
}

// resolve reports every bad option at once, each with its flag.
func (o Options) resolve() (config, error) {
	var problems []error
	check := func(flag string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("--%s: %w", flag, err))
		}
	}
	c := config{noAgent: o.NoAgent, standIns: o.StandIns, onGrowth: o.OnGrowth, onRest: o.OnRest, node: agent.Config{Version: Version, ContainerdAddress: o.ContainerdAddress, Mirrors: map[string][]string{}}}
	var err error

	c.dataDir, err = filepath.Abs(cmp.Or(o.DataDir, DefaultDataDir()))
	check("data-dir", err)
	c.node.Dir = filepath.Join(c.dataDir, agentDir)
	c.kubeconfig = cmp.Or(o.Kubeconfig, filepath.Join(c.dataDir, kubeconfigFile))
	c.storage = o.StorageOptions.resolve(c.dataDir, check)
	c.provider = o.OIDC.resolve(check)
	c.features, err = feature.Without(o.Disable...)
	check("disable", err)
	if o.Restore != "" {
		c.backup, err = filepath.Abs(o.Restore)
		check("restore", err)
	}

	c.node.NodeIP, err = parseAddress(o.AdvertiseAddress)
	check("advertise-address", err)
	if c.api = netip.AddrPortFrom(c.node.NodeIP, o.Port); o.Port == 0 {
		check("port", errors.New("it must be from 1 to 65535"))
	}
	c.natsPort, err = parseNATSPort(o.NATSPort, o.Port)
	check("nats-port", err)
	peerPort, err := parsePeerPort(o.PeerPort, o.Port, c.natsPort)
	check("peer-port", err)
	c.peer = netip.AddrPortFrom(c.node.NodeIP, peerPort)
	c.sanNames, c.sanAddresses, err = parseSANs(o.TLSSANs)
	check("tls-san", err)

	c.node.PodCIDR, err = parseRange(o.PodCIDR, 8, 24)
	check("pod-cidr", err)
	c.node.ServiceCIDR, err = parseRange(o.ServiceCIDR, 12, 27)
	check("service-cidr", err)
	if c.node.PodCIDR.Overlaps(c.node.ServiceCIDR) {
		check("pod-cidr", fmt.Errorf("%s overlaps --service-cidr %s", o.PodCIDR, o.ServiceCIDR))
	}
	c.pool, err = parsePool(o.LoadBalancerPool, c.node)
	check("load-balancer-pool", err)

	c.node.NodeName, err = parseNodeName(o.NodeName)
	check("node-name", err)
	if c.nodeGrace = o.NodeGrace; o.NodeGrace != 0 && o.NodeGrace < nodelink.MinGrace {
		check("node-grace", fmt.Errorf("%s is too short; it must be at least %s, or 0 for ever", o.NodeGrace, nodelink.MinGrace))
	}
	for _, text := range o.NodeTaints {
		taint, err := parseTaint(text)
		if err == nil && slices.ContainsFunc(c.node.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			err = fmt.Errorf("%q repeats a key and effect", text)
		}
		check("node-taint", err)
		c.node.Taints = append(c.node.Taints, taint)
	}
	c.node.TrustedProxies, err = parseTrusted(o.TrustedProxies)
	check("trusted-proxies", err)
	for _, text := range o.RegistryMirrors {
		registry, mirror, err := parseMirror(text)
		check("registry-mirror", err)
		c.node.Mirrors[registry] = append(c.node.Mirrors[registry], mirror)
	}
	return c, errors.Join(problems...)
}

func parseRange(text string, widest, narrowest int) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || !prefix.Addr().Is4():
		return netip.Prefix{}, fmt.Errorf("%q is not an IPv4 range such as 10.200.0.0/16", text)
	case prefix.Bits() < widest || prefix.Bits() > narrowest:
		return netip.Prefix{}, fmt.Errorf("%s must be from /%d to /%d", text, widest, narrowest)
	case prefix != prefix.Masked():
		return netip.Prefix{}, fmt.Errorf("%s does not start its range; did you mean %s?", text, prefix.Masked())
	}
	return prefix, nil
}

func parseNodeName(name string) (string, error) {
	if name == "" {
		hostname, err := os.Hostname()
		if err != nil {
			return "", err
		}
		name = strings.ToLower(hostname)
	}
	if problems := member.NameProblems(name); len(problems) > 0 {
		return "", fmt.Errorf("%q cannot name a node: %s", name, problems[0])
	}
	return name, nil
}

func parseTaint(text string) (corev1.Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	if !slices.Contains(effects, taint.Effect) {
		return taint, fmt.Errorf("%q is not KEY[=VALUE]:EFFECT, with an effect among %v", text, effects)
	}
	if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
		return taint, fmt.Errorf("%q: %s", text, problems[0])
	}
	return taint, nil
}

func parseMirror(text string) (registry, mirror string, err error) {
	registry, mirror, _ = strings.Cut(text, "=")
	u, err := url.Parse(mirror)
	if err != nil || registry == "" || strings.Contains(registry, "/") || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return "", "", fmt.Errorf("%q is not REGISTRY=URL, as in docker.io=https://mirror.example.com", text)
	}
	return registry, mirror, nil
}
