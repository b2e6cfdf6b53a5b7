package event

import (
	"cmp"
	"fmt"
	"strings"
)

// Subject names an object, as resource[.group]/[namespace/]name. No part holds a slash.
type Subject struct {
	Resource  string // with its group, as in deployments.apps
	Namespace string
	Name      string
}

// ParseSubject is the inverse of Subject.String.
func ParseSubject(text string) (Subject, error) {
	resource, rest, _ := strings.Cut(text, "/")
	namespace, name, namespaced := strings.Cut(rest, "/")
	if !namespaced {
		namespace, name = "", rest
	}
	if resource == "" || name == "" || (namespaced && namespace == "") || strings.Contains(name, "/") {
		return Subject{}, fmt.Errorf("subject %q is not resource/[namespace/]name", text)
	}
	return Subject{resource, namespace, name}, nil
}

func (s Subject) String() string {
	switch {
	case s.Resource == "":
		return ""
	case s.Namespace == "":
		return s.Resource + "/" + s.Name
	}
	return s.Resource + "/" + s.Namespace + "/" + s.Name
}

// Compare orders subjects by resource, then namespace, then name.
func (s Subject) Compare(other Subject) int {
	if s.Resource != other.Resource {
		return cmp.Compare(s.Resource, other.Resource)
	}
	if s.Namespace != other.Namespace {
		return cmp.Compare(s.Namespace, other.Namespace)
	}
	return cmp.Compare(s.Name, other.Name)
}

// MarshalText implements encoding.TextMarshaler.
func (s Subject) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Subject) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSubject(string(text))
	return err
}

// AllNATSSubjects matches the NATS subject of every event.
const AllNATSSubjects = "wake.v1.>"

// NATSSubject is where an event about s is published: wake.v1.GROUP.RESOURCE.NAMESPACE.NODE.
// The name is left out because the server remembers every distinct subject for ever.
func (s Subject) NATSSubject(node string) string {
	resource, group, _ := strings.Cut(s.Resource, ".")
	return "wake.v1." + Token(group) + "." + Token(resource) + "." + Token(s.Namespace) + "." + Token(node)
}

// Token makes one literal token of a NATS subject from any text.
// Empty text is "_", and every byte but a-z, 0-9 and "-" is percent-encoded.
func Token(text string) string {
	if text == "" {
		return "_"
	}
	token := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '-' {
			token = append(token, c)
		} else {
			token = fmt.Appendf(token, "%%%02X", c)
		}
	}
	return string(token)
}
