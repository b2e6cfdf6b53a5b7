package view

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"wake/schemas/event"
)

// Subjects yields those of a resource, in one namespace or for "" in all, in the order of their text and from some text on.
func (v *View) Subjects(resource, namespace, from string) iter.Seq[event.Subject] {
	return func(yield func(event.Subject) bool) {
		namespaces := []string{namespace}
		if namespace == "" {
			namespaces = v.namespacesOf(resource)
		}
		for _, namespace := range namespaces {
			first := event.Subject{Resource: resource, Namespace: namespace}
			folder := strings.TrimSuffix(resource+"/"+namespace, "/") + "/"
			if name, within := strings.CutPrefix(from, folder); within {
				first.Name = name
			} else if folder < from {
				continue
			}
			for entry := range v.scan(first, "") {
				if !yield(entry.Subject) {
					return
				}
			}
		}
	}
}

// namespacesOf lists those in which a resource has objects. In a subject's text "a-b" comes before "a", unlike in the tree.
func (v *View) namespacesOf(resource string) (namespaces []string) {
	for next, found := "", true; found; {
		found = false
		v.objects.AscendGreaterOrEqual(probe(event.Subject{Resource: resource, Namespace: next}), func(e *Any) bool {
			if found = e.Subject.Resource == resource; found {
				namespaces, next = append(namespaces, e.Subject.Namespace), e.Subject.Namespace+"\x00"
			}
			return false
		})
	}
	slices.SortFunc(namespaces, func(a, b string) int { return cmp.Compare(a+"/", b+"/") })
	return namespaces
}
