package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/storage/names"

	"wake/projections/view"
	"wake/schemas/core"
)

const (
	defaultAccount    = "default"
	credentialsPrefix = "kube-api-access-"
	credentialsPath   = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// MountedTokenSeconds is the lifetime asked for by the token that admission mounts. The odd value tells that token
// from one that a pod's author asked for.
const MountedTokenSeconds = 3607

// serviceAccounts gives a new pod its account, and with it the credentials for the API and for image registries.
type serviceAccounts struct {
	*admission.Handler
	view func() *view.View
}

func (s serviceAccounts) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pod, ok := podOf(a)
	if !ok {
		return nil
	}
	name := cmp.Or(pod.Spec.ServiceAccountName, defaultAccount)
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = name, name

	// A namespace's default account follows it by a few milliseconds, and starts empty. A pod need not wait for that.
	account := &corev1.ServiceAccount{}
	if entry, ok := view.Get(s.view(), core.ServiceAccounts, a.GetNamespace(), name); ok {
		account = entry.Object
	} else if name != defaultAccount {
		return admission.NewForbidden(a, fmt.Errorf("error looking up service account %s/%s: serviceaccount %q not found", a.GetNamespace(), name, name))
	}
	if mount := cmp.Or(pod.Spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken); mount == nil || *mount {
		mountCredentials(&pod.Spec)
	}
	if len(pod.Spec.ImagePullSecrets) == 0 {
		pod.Spec.ImagePullSecrets = slices.Clone(account.ImagePullSecrets)
	}
	return nil
}

// mountCredentials respects a container's own mount at the path, and reuses the volume of a pod copied from another.
func mountCredentials(spec *corev1.PodSpec) {
	existing := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, credentialsPrefix) })
	name := names.SimpleNameGenerator.GenerateName(credentialsPrefix)
	if existing >= 0 {
		name = spec.Volumes[existing].Name
	}
	mounted := false
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == credentialsPath }) {
				c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, ReadOnly: true, MountPath: credentialsPath})
				mounted = true
			}
		}
	}
	if mounted && existing < 0 {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: credentials()}})
	}
}

func credentials() *corev1.ProjectedVolumeSource {
	return &corev1.ProjectedVolumeSource{
		DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
				Path: corev1.ServiceAccountTokenKey, ExpirationSeconds: new(int64(MountedTokenSeconds)),
			}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: core.RootCAConfigMap},
				Items:                []corev1.KeyToPath{{Key: corev1.ServiceAccountRootCAKey, Path: corev1.ServiceAccountRootCAKey}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
				Path:     corev1.ServiceAccountNamespaceKey,
				FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"},
			}}}},
		},
	}
}
