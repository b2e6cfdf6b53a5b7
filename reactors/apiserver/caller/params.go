package caller

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// Params reads a request's query. An absent parameter has its zero value; Done reports the first bad or unknown one.
type Params struct {
	unread url.Values
	err    error
}

// ParamsOf starts on a request's query.
func ParamsOf(r *http.Request) *Params {
	query, err := url.ParseQuery(r.URL.RawQuery)
	delete(query, "timeout") // client-go adds it for --request-timeout, which it enforces itself
	return &Params{query, err}
}

// Check records a fault in a parameter, unless err is nil.
func (p *Params) Check(name string, err error) {
	if p.err == nil && err != nil {
		p.err = fmt.Errorf("%s: %w", name, err)
	}
}

// Done gives a BadRequest error if a parameter was bad, or was not asked for.
func (p *Params) Done() error {
	for _, name := range slices.Sorted(maps.Keys(p.unread)) {
		p.Check(name, errors.New("there is no such parameter"))
	}
	if p.err != nil {
		return apierrors.NewBadRequest(p.err.Error())
	}
	return nil
}

// Strings reads a parameter that may be repeated.
func (p *Params) Strings(name string) []string {
	defer delete(p.unread, name)
	return p.unread[name]
}

// String reads text.
func (p *Params) String(name string) string {
	defer delete(p.unread, name)
	return p.unread.Get(name)
}

func parse[T any](p *Params, name string, value T, read func(string) (T, error)) T {
	if text := p.String(name); text != "" {
		var err error
		value, err = read(text)
		p.Check(name, err)
	}
	return value
}

// Bool reads true or false.
func (p *Params) Bool(name string) bool { return parse(p, name, false, strconv.ParseBool) }

// Int reads a whole number, or gives absent.
func (p *Params) Int(name string, absent int) int { return parse(p, name, absent, strconv.Atoi) }

// Seq reads a sequence.
func (p *Params) Seq(name string) event.Seq { return parse(p, name, 0, event.ParseSeq) }

// When reads a sequence, a time or an age, or gives nil.
func (p *Params) When(name string) *event.When {
	return parse(p, name, nil, func(text string) (*event.When, error) {
		when, err := event.ParseWhen(text, time.Now())
		return &when, err
	})
}

// Hash reads an event's hash, or gives nil.
func (p *Params) Hash(name string) *event.Hash {
	return parse(p, name, nil, func(text string) (*event.Hash, error) {
		hash := new(event.Hash)
		return hash, hash.UnmarshalText([]byte(text))
	})
}

// Scope reads resource, namespace and name, each of which may be left out.
func (p *Params) Scope(catalog *kind.Catalog) event.Subject {
	s := event.Subject{Resource: p.String("resource"), Namespace: p.String("namespace"), Name: p.String("name")}
	switch k := catalog.ByResource(s.Resource); {
	case s.Resource == "" && s.Name != "":
		p.Check("name", errors.New("it needs a resource"))
	case s.Resource == "":
	case k == nil:
		p.Check("resource", fmt.Errorf("the log has no %q", s.Resource))
	case !k.Namespaced:
		s.Namespace = ""
	case s.Name != "" && s.Namespace == "":
		p.Check("name", fmt.Errorf("one of %s needs a namespace", s.Resource))
	}
	return s
}

// Object is Scope, for a route that is about one object.
func (p *Params) Object(catalog *kind.Catalog) event.Subject {
	s := p.Scope(catalog)
	if s.Name == "" {
		p.Check("name", errors.New("it is required"))
	}
	return s
}
