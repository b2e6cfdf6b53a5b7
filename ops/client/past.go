package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"wake/schemas/event"
	"wake/schemas/report"
)

// Past is a kubeconfig on disk in which every server is the cluster at one moment. It must be closed.
type Past struct {
	report.Moment
	dir string
}

// Revisit makes a Past for a sequence, a time or an age.
func (c *Client) Revisit(ctx context.Context, text string) (*Past, error) {
	when, err := event.ParseWhen(text, time.Now())
	if err != nil {
		return nil, err
	}
	if !when.Time.IsZero() {
		text = when.Time.UTC().Format(time.RFC3339Nano) // an age would move from one request to the next
	}
	past := &Past{}
	if err := c.decode(ctx, http.MethodGet, report.MomentRoute, url.Values{"at": {text}}, nil, &past.Moment); err != nil {
		return nil, err
	}
	config, err := c.kubeconfig()
	if err != nil {
		return nil, err
	}
	// Every cluster, so that a --context in the command cannot show the present for the past.
	for _, cluster := range config.Clusters {
		cluster.Server = strings.TrimSuffix(cluster.Server, "/") + report.PastPrefix + text
	}
	if past.dir, err = os.MkdirTemp("", "wake-at-"); err != nil {
		return nil, err
	}
	if err := clientcmd.WriteToFile(*config, past.Kubeconfig()); err != nil {
		return nil, errors.Join(err, past.Close())
	}
	return past, nil
}

// Kubeconfig is the file's path.
func (p *Past) Kubeconfig() string { return filepath.Join(p.dir, "kubeconfig") }

// Close removes the file, and what commands cached beside it.
func (p *Past) Close() error { return os.RemoveAll(p.dir) }

// Command runs a program on that kubeconfig and this process's terminal. If kubectl is not installed, it is Wake's own.
func (p *Past) Command(ctx context.Context, words []string) *exec.Cmd {
	if _, err := exec.LookPath(words[0]); err != nil && words[0] == "kubectl" {
		if self, err := os.Executable(); err == nil {
			words = append([]string{self}, words...)
		}
	}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	// kubectl caches discovery for each server URL, and would keep one copy for every moment ever visited.
	cmd.Env = append(os.Environ(), clientcmd.RecommendedConfigPathEnvVar+"="+p.Kubeconfig(), "KUBECACHEDIR="+filepath.Join(p.dir, "cache"))
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// kubeconfig gives the user's, with a new current context that holds what the connection flags say.
func (c *Client) kubeconfig() (*clientcmdapi.Config, error) {
	loader := c.flags.ToRawKubeConfigLoader()
	raw, rawErr := loader.RawConfig()
	namespace, _, namespaceErr := loader.Namespace()
	chosen, chosenErr := c.flags.ToRESTConfig()
	if err := errors.Join(rawErr, namespaceErr, chosenErr); err != nil {
		return nil, err
	}
	const name = "wake-at"
	config := raw.DeepCopy()
	config.CurrentContext, config.Contexts[name] = name, &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
	config.Clusters[name], config.AuthInfos[name] = c.clusterOf(chosen), userOf(chosen)
	return config, nil
}

func (c *Client) clusterOf(config *rest.Config) *clientcmdapi.Cluster {
	cluster := &clientcmdapi.Cluster{
		Server: c.server.String(), TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
		CertificateAuthority: absolute(config.CAFile), CertificateAuthorityData: config.CAData,
	}
	if config.Proxy != nil {
		if proxy, _ := config.Proxy(&http.Request{URL: c.server}); proxy != nil { // a kubeconfig's is fixed, and cannot fail
			cluster.ProxyURL = proxy.String()
		}
	}
	return cluster
}

func userOf(config *rest.Config) *clientcmdapi.AuthInfo {
	as := config.Impersonate
	return &clientcmdapi.AuthInfo{
		ClientCertificate: absolute(config.CertFile), ClientCertificateData: config.CertData,
		ClientKey: absolute(config.KeyFile), ClientKeyData: config.KeyData,
		Token: config.BearerToken, TokenFile: absolute(config.BearerTokenFile), AuthProvider: config.AuthProvider, Exec: config.ExecProvider,
		Impersonate: as.UserName, ImpersonateUID: as.UID, ImpersonateGroups: as.Groups, ImpersonateUserExtra: as.Extra,
	}
}

// absolute keeps a path from being read as relative to the new kubeconfig.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		return full
	}
	return path
}
