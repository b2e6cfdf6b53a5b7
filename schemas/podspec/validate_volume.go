package podspec

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

func (in *inspection) checkVolumes(list check.Field) {
	in.volumes = make(map[string]*corev1.VolumeSource, len(in.spec.Volumes))
	for i := range in.spec.Volumes {
		f, v, before := list.Index(i), &in.spec.Volumes[i], len(list.Faults())
		f.Child("name").Must(v.Name, validation.IsDNS1123Label)
		if in.volumes[v.Name] != nil {
			f.Child("name").Duplicate(v.Name)
		}
		checkUnion(f, "volume type", in.volumeTypes(f, &v.VolumeSource)...)
		if len(list.Faults()) == before {
			in.volumes[v.Name] = &v.VolumeSource
		}
	}
}

func checkEmptyDir(f check.Field, dir *corev1.EmptyDirVolumeSource) {
	if dir.SizeLimit != nil && dir.SizeLimit.Sign() < 0 {
		f.Child("sizeLimit").Forbidden("must not be negative")
	}
}

func checkHostPath(f check.Field, host *corev1.HostPathVolumeSource) {
	if f.Child("path").Need(host.Path) {
		f.Child("path").Is(host.Path, withoutBacksteps)
		check.NilOrOneOf(f.Child("type"), host.Type, corev1.HostPathUnset, corev1.HostPathBlockDev, corev1.HostPathCharDev,
			corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate, corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
	}
}

func checkSecretVolume(f check.Field, s *corev1.SecretVolumeSource) {
	f.Child("secretName").Need(s.SecretName)
	checkMode(f.Child("defaultMode"), s.DefaultMode)
	checkItems(f, s.Items)
}

func checkConfigMapVolume(f check.Field, s *corev1.ConfigMapVolumeSource) {
	f.Child("name").Need(s.Name)
	checkMode(f.Child("defaultMode"), s.DefaultMode)
	checkItems(f, s.Items)
}

func checkDownwardVolume(f check.Field, s *corev1.DownwardAPIVolumeSource) {
	checkMode(f.Child("defaultMode"), s.DefaultMode)
	checkDownwardFiles(f, s.Items)
}

func checkMode(f check.Field, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		f.Invalid(*mode, "must be between 0 and 0777 (octal); in JSON, write it in decimal")
	}
}

// checkItems returns the paths of the files that the items make.
func checkItems(source check.Field, items []corev1.KeyToPath) (paths []string) {
	for i, item := range items {
		f := source.Child("items").Index(i)
		f.Child("key").Need(item.Key)
		f.Child("path").Must(item.Path, fileInVolume)
		checkMode(f.Child("mode"), item.Mode)
		paths = append(paths, item.Path)
	}
	return paths
}

// checkDownwardFiles returns the files' paths. Faults are reported without an index: path as in Kubernetes.
func checkDownwardFiles(f check.Field, files []corev1.DownwardAPIVolumeFile) (paths []string) {
	for _, file := range files {
		f.Child("path").Must(file.Path, fileInVolume)
		checkMode(f.Child("mode"), file.Mode)
		switch {
		case file.FieldRef != nil:
			checkFieldRef(f.Child("fieldRef"), file.FieldRef, fileFields)
			if file.ResourceFieldRef != nil {
				f.Invalid(file.Path, "may not have both `fieldRef` and `resourceFieldRef`")
			}
		case file.ResourceFieldRef == nil:
			f.Required("each item needs `fieldRef` or `resourceFieldRef`")
		case f.Child("resourceFieldRef", "containerName").Need(file.ResourceFieldRef.ContainerName):
			checkResourceRef(f.Child("resourceFieldRef"), file.ResourceFieldRef)
		}
		paths = append(paths, file.Path)
	}
	return paths
}

func (in *inspection) checkProjected(volume check.Field, p *corev1.ProjectedVolumeSource) {
	checkMode(volume.Child("defaultMode"), p.DefaultMode)
	var paths []string
	for i, s := range p.Sources {
		f := volume.Child("sources").Index(i)
		if s.Secret != nil {
			f.Child("secret", "name").Need(s.Secret.Name)
			paths = append(paths, checkItems(f.Child("secret"), s.Secret.Items)...)
		}
		if s.ConfigMap != nil {
			f.Child("configMap", "name").Need(s.ConfigMap.Name)
			paths = append(paths, checkItems(f.Child("configMap"), s.ConfigMap.Items)...)
		}
		if s.DownwardAPI != nil {
			paths = append(paths, checkDownwardFiles(f.Child("downwardAPI"), s.DownwardAPI.Items)...)
		}
		if token := s.ServiceAccountToken; token != nil {
			volume.Child("path").Must(token.Path, fileInVolume) // path as in Kubernetes
			in.checkToken(f.Child("serviceAccountToken"), token)
		}
		if count(s.Secret != nil, s.ConfigMap != nil, s.DownwardAPI != nil, s.ServiceAccountToken != nil) > 1 {
			f.Forbidden("may not specify more than 1 volume type per source")
		}
	}
	seen := sets.New[string]()
	for _, file := range paths {
		if file != "" && repeats(seen, file) {
			volume.Invalid(file, "conflicting duplicate paths")
		}
	}
}

func (in *inspection) checkToken(f check.Field, token *corev1.ServiceAccountTokenProjection) {
	check.Between(f.Child("expirationSeconds"), ptr.Deref(token.ExpirationSeconds, defaultTokenSeconds), 600, 1<<32)
	if in.isPod && in.spec.ServiceAccountName == "" {
		f.Forbidden("needs the pod's serviceAccountName")
	}
}

func withoutBacksteps(p string) []string {
	return unless(!slices.Contains(strings.Split(p, "/"), ".."), "must not contain '..'")
}

// descending is the format of a path that stays below its starting point.
func descending(p string) []string {
	return append(unless(!path.IsAbs(p), "must be a relative path"), withoutBacksteps(p)...)
}

// fileInVolume also keeps clear of the names, such as ..data, through which a volume is swapped atomically.
func fileInVolume(p string) []string {
	if complaints := descending(p); complaints != nil {
		return complaints
	}
	return unless(!strings.HasPrefix(p, ".."), "must not start with '..'")
}
