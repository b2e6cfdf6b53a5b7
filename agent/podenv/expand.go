package podenv

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var escapeOrReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces each $(NAME) in text with that variable's value, and each $$ with $.
// A reference to an unknown variable stays as it is, and values are not expanded in turn.
func Expand(text string, env []corev1.EnvVar) string {
	return escapeOrReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, known := lookup(match, env); known {
			return value
		}
		return match
	})
}

// Unresolved finds the first variable that text refers to and env lacks.
func Unresolved(text string, env []corev1.EnvVar) (name string, found bool) {
	for _, match := range escapeOrReference.FindAllString(text, -1) {
		if _, known := lookup(match, env); match != "$$" && !known {
			return referred(match), true
		}
	}
	return "", false
}

func lookup(reference string, env []corev1.EnvVar) (string, bool) {
	name := referred(reference)
	for _, variable := range slices.Backward(env) {
		if variable.Name == name {
			return variable.Value, true
		}
	}
	return "", false
}

func referred(reference string) string {
	return strings.TrimSuffix(strings.TrimPrefix(reference, "$("), ")")
}
