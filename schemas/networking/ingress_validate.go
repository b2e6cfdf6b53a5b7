package networking

import (
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"wake/schemas/check"
)

func validateNewIngress(in *networkingv1.Ingress) field.ErrorList {
	root := validateIngress(in)
	if old, ok := in.Annotations[ClassAnnotation]; ok && old != ClassOf(in) {
		root.Child("annotations", ClassAnnotation).Invalid(old, "must match spec.ingressClassName when both are set")
	}
	return root.Faults()
}

func validateIngress(in *networkingv1.Ingress) check.Field {
	root := check.Namespaced(&in.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	if value, ok := in.Annotations[RedirectAnnotation]; ok {
		check.OneOf(root.Child("metadata", "annotations").Key(RedirectAnnotation), value, "true", "false")
	}
	spec := root.Child("spec")
	if len(in.Spec.Rules) == 0 && in.Spec.DefaultBackend == nil {
		spec.Invalid(in.Spec.Rules, "either `defaultBackend` or `rules` must be specified")
	}
	if in.Spec.DefaultBackend != nil {
		checkIngressBackend(spec.Child("defaultBackend"), in.Spec.DefaultBackend)
	}
	if class := in.Spec.IngressClassName; class != nil {
		spec.Child("ingressClassName").Is(*class, validation.IsDNS1123Subdomain)
	}
	for i, rule := range in.Spec.Rules {
		checkIngressRule(spec.Child("rules").Index(i), rule)
	}
	for i, tls := range in.Spec.TLS {
		f := spec.Child("tls").Index(i)
		for j, host := range tls.Hosts {
			f.Child("hosts").Index(j).Is(host, hostOrWildcard)
		}
		f.Child("secretName").May(tls.SecretName, validation.IsDNS1123Subdomain)
	}
	return root
}

func hostOrWildcard(host string) []string {
	if strings.Contains(host, "*") {
		return validation.IsWildcardDNS1123Subdomain(host)
	}
	return validation.IsDNS1123Subdomain(host)
}

func notAnAddress(host string) []string {
	if netutils.ParseIPSloppy(host) != nil {
		return []string{"must be a DNS name, not an IP address"}
	}
	return nil
}

func checkIngressRule(f check.Field, rule networkingv1.IngressRule) {
	f.Child("host").May(rule.Host, notAnAddress)
	f.Child("host").May(rule.Host, hostOrWildcard)
	if rule.HTTP == nil {
		return
	}
	paths := f.Child("http", "paths")
	if len(rule.HTTP.Paths) == 0 {
		paths.Required("")
	}
	for i, path := range rule.HTTP.Paths {
		checkIngressPath(paths.Index(i), path)
	}
}

func checkIngressPath(f check.Field, path networkingv1.HTTPIngressPath) {
	if path.PathType == nil {
		f.Child("pathType").Required("pathType must be specified")
		return
	}
	switch {
	case !check.OneOf(f.Child("pathType"), *path.PathType, networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix):
	case *path.PathType == networkingv1.PathTypeImplementationSpecific:
		f.Child("path").May(path.Path, absolutePath)
	default:
		f.Child("path").Is(path.Path, absolutePath)
		f.Child("path").Is(path.Path, normalPath)
	}
	checkIngressBackend(f.Child("backend"), &path.Backend)
}

func absolutePath(path string) []string {
	if !strings.HasPrefix(path, "/") {
		return []string{"must be an absolute path"}
	}
	return nil
}

func normalPath(path string) (complaints []string) {
	for _, part := range []string{"//", "/./", "/../", "%2f", "%2F"} {
		if strings.Contains(path, part) {
			complaints = append(complaints, "must not contain '"+part+"'")
		}
	}
	for _, end := range []string{"/..", "/."} {
		if strings.HasSuffix(path, end) {
			complaints = append(complaints, "cannot end with '"+end+"'")
		}
	}
	return complaints
}

func checkIngressBackend(f check.Field, b *networkingv1.IngressBackend) {
	switch {
	case (b.Resource == nil) == (b.Service == nil):
		f.Invalid("", "must have either a service or a resource")
	case b.Resource != nil:
		checkTypedReference(f.Child("resource"), b.Resource.APIGroup, b.Resource.Kind, b.Resource.Name)
	default:
		f.Child("service", "name").Must(b.Service.Name, validation.IsDNS1035Label)
		switch port := b.Service.Port; {
		case port.Name != "" && port.Number != 0:
			f.Invalid("", "cannot set both port name & port number")
		case port.Name != "":
			f.Child("service", "port", "name").Is(port.Name, validation.IsValidPortName)
		case port.Number != 0:
			check.Port(f.Child("service", "port", "number"), port.Number)
		default:
			f.Required("port name or number is required")
		}
	}
}

func checkTypedReference(f check.Field, group *string, kind, name string) {
	if group != nil {
		f.Child("apiGroup").Is(*group, validation.IsDNS1123Subdomain)
	}
	f.Child("kind").Must(kind, content.IsPathSegmentName)
	f.Child("name").Must(name, content.IsPathSegmentName)
}

func validateIngressStatus(in, old *networkingv1.Ingress) field.ErrorList {
	points := check.Update(&in.ObjectMeta, &old.ObjectMeta).Child("status", "loadBalancer", "ingress")
	for i, point := range in.Status.LoadBalancer.Ingress {
		if point.IP != "" {
			points.Index(i).Child("ip").IP(point.IP)
		}
		points.Index(i).Child("hostname").May(point.Hostname, validation.IsDNS1123Subdomain)
		points.Index(i).Child("hostname").May(point.Hostname, notAnAddress)
	}
	return points.Faults()
}

func warnIngress(in *networkingv1.Ingress) []string {
	root := check.Object()
	if _, ok := in.Annotations[ClassAnnotation]; ok && in.Spec.IngressClassName == nil {
		root.Child("metadata", "annotations").Key(ClassAnnotation).Warn("is deprecated; use spec.ingressClassName")
	}
	if ClassOf(in) == OwnClass { // what another class means takes a view to tell, and its Events say it
		eachBackend(root.Child("spec"), in, func(f check.Field, b *networkingv1.IngressBackend) {
			f.Child("resource").Ignored(b.Resource != nil, "its requests are answered with an error")
		})
	}
	return root.Warnings()
}
