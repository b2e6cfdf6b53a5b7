package images

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWhichLoginsMatchAnImage(t *testing.T) {
	for _, c := range []struct {
		location, image string
		matches         bool
	}{
		{"https://index.docker.io/v1/", "nginx", true},
		{"docker.io", "team/app", true},
		{"docker.io", "quay.io/team/app", false},
		{"http://example.com/v2/team", "example.com/team/app", true},
		{"example.com/team", "example.com/other/app", false},
		{"example.com", "example.com:5000/app", false},
		{"example.com:5000", "example.com:5000/app", true},
		{"example.com", "example.com.evil.org/app", false},
		{"*.example.com", "eu.example.com/app", true},
		{"*.example.com", "example.com/app", false},
		{"*.example.com", "a.eu.example.com/app", false},
		{"app*.example.*", "app1.example.org/app", true},
	} {
		ring, _ := newKeyring([]*corev1.Secret{loginAt(c.location, "alice", "sesame")})
		if got := describeSources(t, c.image, nil, ring); strings.Contains(got, "alice") != c.matches {
			t.Errorf("a login for %s and the image %s gave %s", c.location, c.image, got)
		}
	}
}

func TestSourcesAreMirrorsFirstAndTheClosestLoginFirst(t *testing.T) {
	legacy := &corev1.Secret{
		Type: corev1.SecretTypeDockercfg,
		Data: map[string][]byte{corev1.DockerConfigKey: []byte(`{"docker.io/team":{"username":"ignored","auth":"dGVhbTphOmI"}}`)},
	}
	hub := loginAt("docker.io", "hub", "x")
	ring, faults := newKeyring([]*corev1.Secret{hub, hub, legacy, loginAt("cache:5000", "cache", "y"), {}, dockerConfig(`"a":{"auth":"?"}`)})
	mirrors := map[string][]string{"docker.io": {"http://cache:5000", "proxy.example.com/v2/hub/"}, "quay.io": {"http://other"}}
	got := describeSources(t, "team/app", mirrors, ring)
	want := "http://cache:y@cache:5000/v2 https://:@proxy.example.com/v2/hub " +
		"https://team:a:b@registry-1.docker.io/v2 https://hub:x@registry-1.docker.io/v2"
	if got != want || len(faults) != 2 {
		t.Errorf("got  %s, with the faults %q\nwant %s", got, faults, want)
	}
}

func describeSources(t *testing.T, image string, mirrors map[string][]string, ring keyring) string {
	t.Helper()
	ref, err := parseName(image)
	must(t, err)
	all, err := sources(ref, mirrors, ring)
	must(t, err)
	var urls []string
	for _, s := range all {
		urls = append(urls, s.scheme+"://"+s.username+":"+s.password+"@"+s.host+s.path)
	}
	return strings.Join(urls, " ")
}
