package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

func resolved(t *testing.T, edit func(*Options)) (config, error) {
	o := DefaultOptions()
	o.DataDir, o.AdvertiseAddress, o.NodeName = t.TempDir(), "127.0.0.1", "n1"
	edit(&o)
	return o.resolve()
}

func TestABadFlagIsNamed(t *testing.T) {
	for want, edit := range map[string]func(*Options){
		`--advertise-address: "0.0.0.0" is not`:                        func(o *Options) { o.AdvertiseAddress = "0.0.0.0" },
		`--advertise-address: "::1" is not`:                            func(o *Options) { o.AdvertiseAddress = "::1" },
		`--oidc-issuer-url: "http://a" is not`:                         func(o *Options) { o.OIDC.IssuerURL = "http://a" },
		"--oidc-client-id: it is needed":                               func(o *Options) { o.OIDC.IssuerURL = "https://a" },
		"--oidc-ca-file: options.go has no certificate":                func(o *Options) { o.OIDC.CAFile = "options.go" },
		`--oidc-username-prefix: "system:" is reserved`:                func(o *Options) { o.OIDC.UsernamePrefix = "system:" },
		`--oidc-required-claim: "hd" is not`:                           func(o *Options) { o.OIDC.RequiredClaims = []string{"hd"} },
		"--port: it must be":                                           func(o *Options) { o.Port = 0 },
		"--node-grace: 1s is too short":                                func(o *Options) { o.NodeGrace = time.Second },
		`--nats-port: "65600" is neither`:                              func(o *Options) { o.Port = 65500 },
		"--nats-port: 6443 is the API's":                               func(o *Options) { o.NATSPort = "6443" },
		`--pod-cidr: "10.244.0.0" is not an IPv4 range`:                func(o *Options) { o.PodCIDR = "10.244.0.0" },
		"--pod-cidr: 10.1.0.0/25 must be from /8 to /24":               func(o *Options) { o.PodCIDR = "10.1.0.0/25" },
		"did you mean 10.1.0.0/16?":                                    func(o *Options) { o.ServiceCIDR = "10.1.2.3/16" },
		"--pod-cidr: 10.0.0.0/8 overlaps --service-cidr 10.96.0.0/16":  func(o *Options) { o.PodCIDR = "10.0.0.0/8" },
		`--node-name: "My Node" cannot name a node`:                    func(o *Options) { o.NodeName = "My Node" },
		`--node-taint: "gpu=yes" is not KEY[=VALUE]:EFFECT`:            func(o *Options) { o.NodeTaints = []string{"gpu=yes"} },
		`--node-taint: "a=2:NoSchedule" repeats`:                       func(o *Options) { o.NodeTaints = []string{"a=1:NoSchedule", "a=2:NoSchedule"} },
		`--registry-mirror: "https://example.com" is not REGISTRY=URL`: func(o *Options) { o.RegistryMirrors = []string{"https://example.com"} },
	} {
		if _, err := resolved(t, edit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestADataDirectoryKeepsItsKeysAndItsRanges(t *testing.T) {
	c, err := resolved(t, func(*Options) {})
	if err != nil {
		t.Fatal(err)
	}
	first, err := openDataDir(c)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := openDataDir(c); err != nil || string(again.Sealing) != string(first.Sealing) {
		t.Errorf("opened again, it has other keys: %v", err)
	}

	refused := func(c config, want string) {
		t.Helper()
		if _, err := openDataDir(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	moved := c
	moved.node.PodCIDR = c.node.ServiceCIDR
	refused(moved, "made with --pod-cidr 10.244.0.0/16")
	_ = os.RemoveAll(filepath.Join(c.dataDir, keysDir))
	refused(c, "keys are incomplete")
	_ = os.WriteFile(filepath.Join(c.dataDir, settingsFile), []byte(`{"format":2}`), 0o600)
	refused(c, "has format 2")
}

func TestWhatElseIsInTheKubeconfigIsKept(t *testing.T) {
	c, _ := resolved(t, func(*Options) {})
	keys, err := openDataDir(c)
	if err != nil {
		t.Fatal(err)
	}
	const theirs = "\ufeffcurrent-context: prod\r\ncontexts:\r\n- {name: prod, context: {cluster: prod}}\r\n- {name: wake, context: {cluster: wake, user: wake-admin, namespace: team}}\r\n"
	_ = os.WriteFile(c.kubeconfig, []byte(theirs), 0o644)
	if err := writeKubeconfig(c, keys); err != nil {
		t.Fatal(err)
	}
	file, err := clientcmd.LoadFromFile(c.kubeconfig)
	if err != nil || file.CurrentContext != "prod" || file.Contexts["wake"].Namespace != "team" || file.Clusters["wake"].Server != "https://127.0.0.1:6443" {
		t.Errorf("it became %+v: %v", file, err)
	}
	if info, _ := os.Stat(c.kubeconfig); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}

	_ = os.WriteFile(c.kubeconfig, []byte("my thesis"), 0o644)
	err = writeKubeconfig(c, keys)
	if content, _ := os.ReadFile(c.kubeconfig); err == nil || string(content) != "my thesis" {
		t.Errorf("another kind of file became %q: %v", content, err)
	}
}
