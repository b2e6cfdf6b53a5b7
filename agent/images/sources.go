package images

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/containerd/containerd/v2/core/remotes"
	"github.com/containerd/containerd/v2/core/remotes/docker"
	"github.com/distribution/reference"
)

// source is one place to ask for an image, and whom to ask as.
type source struct {
	scheme, host, path string
	mirror             bool
	login
}

// sources lists where to try for an image: its registry's mirrors and then the registry, with each login for that host.
func sources(ref reference.Named, mirrors map[string][]string, ring keyring) ([]source, error) {
	registry := reference.Domain(ref)
	var places []source
	for _, mirrored := range slices.Sorted(maps.Keys(mirrors)) {
		if canonicalHost(mirrored) != registry {
			continue
		}
		for _, address := range mirrors[mirrored] {
			mirror, err := parseMirror(address)
			if err != nil {
				return nil, err
			}
			places = append(places, mirror)
		}
	}
	if registry == dockerHub {
		registry = "registry-1.docker.io"
	}
	places = append(places, source{scheme: "https", host: registry, path: "/v2"})

	var all []source
	for _, place := range places {
		for _, place.login = range ring.logins(place.host, reference.Path(ref)) {
			all = append(all, place)
		}
	}
	return all, nil
}

func parseMirror(address string) (source, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return source{}, fmt.Errorf("registry mirror %q is not an http:// or https:// URL", address)
	}
	root := path.Join("/", u.Path)
	if !strings.Contains(root+"/", "/v2/") {
		root = path.Join(root, "v2")
	}
	return source{scheme: u.Scheme, host: u.Host, path: root, mirror: true}, nil
}

// name is how an error refers to the source.
func (s source) name() string {
	if s.mirror {
		return "mirror " + s.host
	}
	return s.host
}

func (s source) resolver(transport http.RoundTripper) remotes.Resolver {
	if isLoopback(s.host) {
		transport = docker.NewHTTPFallback(transport) // a developer's own registry seldom has a certificate
	}
	client := &http.Client{Transport: transport}
	credentials := func(host string) (string, string, error) {
		if host != s.host { // a redirect led there
			return "", "", nil
		}
		return s.username, s.password, nil
	}
	hosts := []docker.RegistryHost{{
		Client: client, Scheme: s.scheme, Host: s.host, Path: s.path,
		Authorizer:   docker.NewDockerAuthorizer(docker.WithAuthClient(client), docker.WithAuthCreds(credentials)),
		Capabilities: docker.HostCapabilityResolve | docker.HostCapabilityPull,
	}}
	return docker.NewResolver(docker.ResolverOptions{Hosts: func(string) ([]docker.RegistryHost, error) { return hosts, nil }})
}

func isLoopback(host string) bool {
	name, _ := splitPort(host)
	ip, err := netip.ParseAddr(name)
	return name == "localhost" || (err == nil && ip.IsLoopback())
}
