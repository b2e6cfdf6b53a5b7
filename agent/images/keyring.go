package images

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const dockerHub = "docker.io"

// login is a registry's user and password. The zero value is anonymous.
type login struct{ username, password string }

// keyring is the logins of a pod's imagePullSecrets, the most specific first.
type keyring []keyringEntry

type keyringEntry struct {
	host, pathPrefix string // host may have a port, and a * in any label
	login
}

// dockerAuth is one registry's entry in a Docker configuration file.
type dockerAuth struct {
	Username string `json:"username"`
	Password string `json:"password"`
	Auth     string `json:"auth"`
}

// newKeyring reads the secrets that it can, and says what is wrong with the others.
func newKeyring(secrets []*corev1.Secret) (ring keyring, faults []string) {
	for _, secret := range secrets {
		entries, err := readSecret(secret)
		if err != nil {
			faults = append(faults, fmt.Sprintf("imagePullSecret %q was ignored: %v", secret.Name, err))
		}
		ring = append(ring, entries...)
	}
	// Backwards, a longer path comes before its prefix, and a name before a wildcard.
	slices.SortStableFunc(ring, func(a, b keyringEntry) int {
		return cmp.Or(strings.Compare(b.host, a.host), strings.Compare(b.pathPrefix, a.pathPrefix))
	})
	return ring, faults
}

// readSecret's errors quote nothing from the secret, since they end up in events.
func readSecret(secret *corev1.Secret) ([]keyringEntry, error) {
	var config struct {
		Auths map[string]dockerAuth `json:"auths"`
	}
	var err error
	switch secret.Type {
	case corev1.SecretTypeDockerConfigJson:
		err = json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config)
	case corev1.SecretTypeDockercfg:
		err = json.Unmarshal(secret.Data[corev1.DockerConfigKey], &config.Auths)
	default:
		return nil, fmt.Errorf("its type is not %s", corev1.SecretTypeDockerConfigJson)
	}
	if err != nil {
		return nil, errors.New("it does not hold a Docker configuration")
	}
	var entries []keyringEntry
	for _, location := range slices.Sorted(maps.Keys(config.Auths)) {
		entry := parseLocation(location)
		if entry.login, err = config.Auths[location].login(); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (a dockerAuth) login() (login, error) {
	if a.Auth == "" {
		return login{a.Username, a.Password}, nil
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(a.Auth), "="))
	username, password, ok := strings.Cut(string(decoded), ":")
	if err != nil || !ok {
		return login{}, errors.New("an auth field is not user:password in base64")
	}
	return login{username, password}, nil
}

// parseLocation reads a key such as "https://index.docker.io/v1/" or "*.example.com:5000/team".
func parseLocation(location string) keyringEntry {
	location = strings.TrimPrefix(strings.TrimPrefix(location, "https://"), "http://")
	host, prefix, _ := strings.Cut(location, "/")
	if version, rest, ok := strings.Cut(prefix, "/"); ok && (version == "v1" || version == "v2") {
		prefix = rest
	}
	return keyringEntry{host: canonicalHost(host), pathPrefix: prefix}
}

func canonicalHost(host string) string {
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return dockerHub
	}
	return host
}

// logins lists those to try in turn for a repository at a host. With none that match, it gives the anonymous one.
func (ring keyring) logins(host, repository string) []login {
	var found []login
	for _, entry := range ring {
		if hostMatches(entry.host, canonicalHost(host)) && strings.HasPrefix(repository, entry.pathPrefix) &&
			!slices.Contains(found, entry.login) {
			found = append(found, entry.login)
		}
	}
	if found == nil {
		return []login{{}}
	}
	return found
}

// hostMatches wants the same port and as many labels: a wildcard does not reach across a dot.
func hostMatches(pattern, host string) bool {
	patternName, patternPort := splitPort(pattern)
	name, port := splitPort(host)
	return patternPort == port && slices.EqualFunc(strings.Split(patternName, "."), strings.Split(name, "."),
		func(glob, label string) bool {
			matched, err := path.Match(glob, label)
			return matched && err == nil
		})
}

func splitPort(host string) (name, port string) {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		return strings.Trim(host, "[]"), ""
	}
	return name, port
}
