// Package networking defines the kinds of the networking.k8s.io API group.
package networking

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// The annotations of an Ingress that Wake reads.
const (
	// ClassAnnotation is how an Ingress named its class before there was a field for that.
	ClassAnnotation = "kubernetes.io/ingress.class"
	// RedirectAnnotation, if "true", sends requests that come without TLS to HTTPS.
	RedirectAnnotation = "wake/redirect-to-https"
)

// Ingresses is the Ingress kind. A view finds them by ClassTerm, and by core.Uses of their Services and Secrets.
var Ingresses = kind.Define[networkingv1.IngressList](kind.Definition[*networkingv1.Ingress]{
	Names: kind.Names{GVK: networkingv1.SchemeGroupVersion.WithKind("Ingress"), Plural: "ingresses", Namespaced: true, ShortNames: []string{"ing"}},
	Rules: kind.Rules[*networkingv1.Ingress]{
		PrepareCreate: func(in *networkingv1.Ingress) { in.Generation, in.Status = 1, networkingv1.IngressStatus{} },
		PrepareUpdate: func(in, old *networkingv1.Ingress) {
			if in.Status = old.Status; !equality.Semantic.DeepEqual(&in.Spec, &old.Spec) {
				in.Generation = old.Generation + 1
			}
		},
		PrepareStatus: func(in, old *networkingv1.Ingress) { in.Spec = old.Spec },
		Validate:      validateNewIngress,
		ValidateUpdate: func(in, old *networkingv1.Ingress) field.ErrorList {
			return check.Update(&in.ObjectMeta, &old.ObjectMeta, validateIngress(in).Faults()...).Faults()
		},
		ValidateStatus: validateIngressStatus,
		Warn:           warnIngress,
		Cells:          ingressCells,
		Facets: func(in *networkingv1.Ingress) kind.Facets {
			return kind.Facets{
				Spec:  [...]any{in.Generation, in.Annotations[ClassAnnotation], in.Annotations[RedirectAnnotation]},
				Ready: len(in.Status.LoadBalancer.Ingress) > 0,
				// These two tell whether its addresses are older than its class.
				Progress: &in.Status, Options: ClassOf(in),
			}
		},
		Indexes: ingressIndexes,
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Class", "The IngressClass whose controller serves it."),
		table.Text("Hosts", "The hosts that its rules match."),
		table.Text("Address", "Where it is served."),
		table.Text("Ports", "The ports on which it is served."),
		table.Age,
	},
})

// ClassOf names an Ingress's class, or gives "" if it leaves that to the default.
func ClassOf(in *networkingv1.Ingress) string {
	return ptr.Deref(in.Spec.IngressClassName, in.Annotations[ClassAnnotation])
}

// ClassTerm is the index term of the Ingresses for which ClassOf gives that name.
func ClassTerm(name string) string { return "class " + name }

// SecretsOf lists the Secrets that an Ingress names, whether or not they exist.
func SecretsOf(in *networkingv1.Ingress) (secrets []event.Subject) {
	for _, tls := range in.Spec.TLS {
		if tls.SecretName != "" {
			secrets = append(secrets, core.Secrets.Subject(in.Namespace, tls.SecretName))
		}
	}
	return secrets
}

// eachBackend visits an Ingress's back ends, with their places below spec.
func eachBackend(spec check.Field, in *networkingv1.Ingress, visit func(check.Field, *networkingv1.IngressBackend)) {
	if in.Spec.DefaultBackend != nil {
		visit(spec.Child("defaultBackend"), in.Spec.DefaultBackend)
	}
	for i, rule := range in.Spec.Rules {
		for j, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			visit(spec.Child("rules").Index(i).Child("http", "paths").Index(j).Child("backend"), &path.Backend)
		}
	}
}

func ingressIndexes(in *networkingv1.Ingress) []string {
	terms := []string{ClassTerm(ClassOf(in))}
	for _, secret := range SecretsOf(in) {
		terms = append(terms, core.Uses(secret))
	}
	eachBackend(check.Object(), in, func(_ check.Field, b *networkingv1.IngressBackend) {
		if b.Service != nil {
			terms = append(terms, core.Uses(core.Services.Subject(in.Namespace, b.Service.Name)))
		}
	})
	slices.Sort(terms)
	return slices.Compact(terms)
}

func ingressCells(in *networkingv1.Ingress, now time.Time) []any {
	var addresses []string
	for _, point := range in.Status.LoadBalancer.Ingress {
		if address := cmp.Or(point.IP, point.Hostname); address != "" {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	ports := "80"
	if len(in.Spec.TLS) > 0 {
		ports = "80, 443"
	}
	class := ptr.Deref(in.Spec.IngressClassName, table.None)
	return []any{in.Name, class, hostsCell(in.Spec.Rules), strings.Join(slices.Compact(addresses), ","), ports, table.AgeOf(in, now)}
}

// hostsCell counts rules, not hosts, beyond those that it shows.
func hostsCell(rules []networkingv1.IngressRule) string {
	const shown = 3
	var hosts []string
	for _, rule := range rules {
		if len(hosts) == shown {
			return fmt.Sprintf("%s + %d more...", strings.Join(hosts, ","), len(rules)-shown)
		}
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	return cmp.Or(strings.Join(hosts, ","), "*")
}
