package podspec

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"wake/schemas/check"
)

// What the downward API offers.
var (
	envFields = []string{
		"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
		"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
	}
	fileFields = []string{"metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"}

	resourceFields = []string{
		"limits.cpu", "limits.ephemeral-storage", "limits.memory", "requests.cpu", "requests.ephemeral-storage", "requests.memory",
	}
	cpuDivisors  = []string{"1m", "1"}
	byteDivisors = []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
)

func checkEnvironment(container check.Field, c *corev1.Container) {
	for i, env := range c.Env {
		f := container.Child("env").Index(i)
		f.Child("name").Must(env.Name, validation.IsRelaxedEnvVarName)
		if env.ValueFrom != nil {
			checkValueFrom(f.Child("valueFrom"), env)
		}
	}
	for i, from := range c.EnvFrom {
		f := container.Child("envFrom").Index(i)
		f.Child("prefix").May(from.Prefix, validation.IsRelaxedEnvVarName)
		if from.ConfigMapRef != nil {
			f.Child("configMapRef", "name").Must(from.ConfigMapRef.Name, envSourceName)
		}
		if from.SecretRef != nil {
			f.Child("secretRef", "name").Must(from.SecretRef.Name, envSourceName)
		}
		if count(from.ConfigMapRef != nil, from.SecretRef != nil) != 1 {
			container.Child("envFrom").Invalid("", "each item must have exactly one of `configMapRef` and `secretRef`")
		}
	}
}

// envSourceName lets a name end in a dash, as Kubernetes does here.
func envSourceName(name string) []string { return apivalidation.NameIsDNSSubdomain(name, true) }

func checkValueFrom(f check.Field, env corev1.EnvVar) {
	from := env.ValueFrom
	if from.FieldRef != nil {
		checkFieldRef(f.Child("fieldRef"), from.FieldRef, envFields)
	}
	if from.ResourceFieldRef != nil {
		checkResourceRef(f.Child("resourceFieldRef"), from.ResourceFieldRef)
	}
	if ref := from.ConfigMapKeyRef; ref != nil {
		checkKeyRef(f.Child("configMapKeyRef"), ref.Name, ref.Key)
	}
	if ref := from.SecretKeyRef; ref != nil {
		checkKeyRef(f.Child("secretKeyRef"), ref.Name, ref.Key)
	}
	if count(from.FieldRef != nil, from.ResourceFieldRef != nil, from.ConfigMapKeyRef != nil, from.SecretKeyRef != nil) != 1 {
		f.Invalid("", "must have exactly one of `fieldRef`, `resourceFieldRef`, `configMapKeyRef` and `secretKeyRef`")
	} else if env.Value != "" {
		f.Invalid("", "may not be specified when `value` is not empty")
	}
}

func checkKeyRef(f check.Field, name, key string) {
	f.Child("name").Is(name, validation.IsDNS1123Subdomain)
	f.Child("key").Must(key, validation.IsConfigMapKey)
}

func checkFieldRef(f check.Field, ref *corev1.ObjectFieldSelector, offered []string) {
	path := f.Child("fieldPath")
	if !path.Need(ref.FieldPath) {
		return
	}
	base, key, opened := strings.Cut(ref.FieldPath, "['")
	key, closed := strings.CutSuffix(key, "']")
	elsewhere := []string{"spec.restartPolicy", "spec.schedulerName", "status.phase"}
	switch {
	case ref.APIVersion != "v1":
		path.Invalid(ref.FieldPath, "can be read only with apiVersion v1")
	case opened && closed && base == "metadata.labels":
		f.Is(key, validation.IsQualifiedName)
	case opened && closed && base == "metadata.annotations":
		f.Is(strings.ToLower(key), validation.IsQualifiedName)
	case slices.Contains(slices.Concat(envFields, fileFields, elsewhere), ref.FieldPath):
		check.OneOf(path, ref.FieldPath, offered...)
	default:
		path.Invalid(ref.FieldPath, "is not a field that a pod can read of itself; use one of "+strings.Join(offered, ", "))
	}
}

func checkResourceRef(f check.Field, ref *corev1.ResourceFieldSelector) {
	hugePages := strings.HasPrefix(ref.Resource, "limits.hugepages-") || strings.HasPrefix(ref.Resource, "requests.hugepages-")
	if !hugePages && !check.NeedOneOf(f.Child("resource"), ref.Resource, resourceFields...) {
		return
	}
	divisors := byteDivisors
	if strings.HasSuffix(ref.Resource, ".cpu") {
		divisors = cpuDivisors
	}
	if divisor := ref.Divisor; !divisor.IsZero() && !slices.Contains(divisors, divisor.String()) {
		f.Child("divisor").Invalid(divisor.String(), "must be one of "+strings.Join(divisors, ", "))
	}
}
