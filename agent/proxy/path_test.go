package proxy

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestPathsAreNormalised(t *testing.T) {
	for given, want := range map[string]path{
		"/":              {"/", "/"},
		"//a///b/":       {"/a/b/", "/a/b/"},
		"/a/./b/../c":    {"/a/c", "/a/c"},
		"/../../a/..":    {"/", "/"},
		"/a/b/%2E%2e":    {"/a/", "/a/"},
		"/.well-known/a": {"/.well-known/a", "/.well-known/a"},
		"/%61%3A/b%2fc":  {"/%61%3A/b%2fc", "/a:/b%2Fc"},
		"/%252F":         {"/%252F", "/%252F"},
		"/a/..%2fb":      {}, "/a/..%5Cb": {}, "/a/..;/b": {}, "/%zz": {}, "*": {}, "": {},
	} {
		if got, ok := normalise(given); got != want || ok != (want != path{}) {
			t.Errorf("%q: got %q, %v", given, got, ok)
		}
	}
}

// FuzzNormalise checks that what the back end is sent is what was matched.
func FuzzNormalise(f *testing.F) {
	for _, seed := range []string{"/a/../b", "/a%2Fb/é", "//%2e/x;y", `/a\b"`, "/%25%32%65"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		u, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		p, ok := normalise(escapedPath(&http.Request{URL: u}))
		if !ok {
			return
		}
		var sent url.URL
		setPath(&sent, p.escaped)
		again, _ := normalise(sent.EscapedPath())
		if again != p || strings.Contains(sent.Path+"/", "/../") {
			t.Errorf("%q is matched as %q, and sent as %q", target, p, sent.EscapedPath())
		}
	})
}
