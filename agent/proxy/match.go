package proxy

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
)

// hosts are matches by the pattern of the hosts that they are for, each list in order of precedence.
type hosts map[string][]*match

// match is one set of conditions of a rule.
type match struct {
	form form
	// path is in the form of path.key. A prefix has no slash at its end.
	path           value
	method         string
	headers, query []condition
	action         *action
}

// form is how a path is compared. A lower one takes precedence.
type form int

const (
	exact form = iota
	expression
	prefix
	fallback
)

type condition struct {
	name string
	value
}

// value is a text to equal or, if it has one, an expression to match as a whole.
type value struct {
	text    string
	pattern *regexp.Regexp
}

func (v value) fits(text string) bool {
	if v.pattern != nil {
		found := v.pattern.FindStringIndex(text)
		return found != nil && found[0] == 0 && found[1] == len(text)
	}
	return text == v.text
}

// newValue reports false for an expression that does not compile, of which the route's status tells.
func newValue(text string, isPattern bool) (value, bool) {
	if !isPattern {
		return value{text: text}, true
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return value{}, false
	}
	pattern.Longest()
	return value{pattern: pattern}, true
}

// add must be called for older objects first, and for one object's rules in order, since that breaks ties.
func (h hosts) add(host string, rule routes.Rule, a *action) {
	for _, spec := range rule.Matches {
		if m, ok := newMatch(spec, a); ok {
			h[host] = append(h[host], m)
		}
	}
}

func (h hosts) addFallback(host string, a *action) {
	h[host] = append(h[host], &match{form: fallback, action: a})
}

func newMatch(spec gatewayv1.HTTPRouteMatch, a *action) (m *match, ok bool) {
	m, ok = &match{method: string(ptr.Deref(spec.Method, "")), action: a}, true
	switch text := *spec.Path.Value; *spec.Path.Type {
	case gatewayv1.PathMatchExact:
		m.form, m.path.text = exact, keyOf(text)
	case gatewayv1.PathMatchRegularExpression:
		m.form = expression
		m.path, ok = newValue(text, true)
	default:
		m.form, m.path.text = prefix, strings.TrimSuffix(keyOf(text), "/")
	}
	require := func(all *[]condition, name, text string, isPattern bool) {
		if !slices.ContainsFunc(*all, func(c condition) bool { return c.name == name }) { // of equivalent names, the first counts
			v, compiles := newValue(text, isPattern)
			*all, ok = append(*all, condition{name, v}), ok && compiles
		}
	}
	for _, h := range spec.Headers {
		require(&m.headers, http.CanonicalHeaderKey(string(h.Name)), h.Value, ptr.Deref(h.Type, "") == gatewayv1.HeaderMatchRegularExpression)
	}
	for _, q := range spec.QueryParams {
		require(&m.query, string(q.Name), q.Value, ptr.Deref(q.Type, "") == gatewayv1.QueryParamMatchRegularExpression)
	}
	return m, ok
}

// sort applies the Gateway API's precedence, which for what an Ingress can say is also the Ingress's.
func (h hosts) sort() {
	for _, matches := range h {
		slices.SortStableFunc(matches, func(a, b *match) int {
			return cmp.Or(
				cmp.Compare(a.form, b.form),
				cmp.Compare(len(b.path.text), len(a.path.text)),
				cmp.Compare(min(len(b.method), 1), min(len(a.method), 1)),
				cmp.Compare(len(b.headers), len(a.headers)),
				cmp.Compare(len(b.query), len(a.query)),
			)
		})
	}
}

// find gives the first match that a request satisfies, or nil, and whether that names its host.
func (h hosts) find(r *request, deep bool) (found *match, named bool) {
	for pattern := range patterns(r.host, deep) {
		for _, m := range h[pattern] {
			if m.fitsPath(r.path.key) && m.fitsRest(r) {
				return m, pattern != ""
			}
		}
	}
	return nil, false
}

func (m *match) fitsPath(key string) bool {
	if m.form < prefix {
		return m.path.fits(key)
	}
	rest, ok := strings.CutPrefix(key, m.path.text)
	return ok && (rest == "" || rest[0] == '/')
}

func (m *match) fitsRest(r *request) bool {
	if m.method != "" && m.method != r.Method {
		return false
	}
	for _, c := range m.headers {
		values := r.Header[c.name]
		if c.name == "Host" {
			values = []string{r.Host}
		}
		if len(values) == 0 || !c.fits(strings.Join(values, ",")) {
			return false
		}
	}
	for _, c := range m.query {
		if r.query == nil {
			r.query = r.URL.Query()
		}
		if values := r.query[c.name]; len(values) == 0 || !c.fits(values[0]) {
			return false
		}
	}
	return true
}
