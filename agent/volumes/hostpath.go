package volumes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

var hostPathTypes = map[corev1.HostPathType]struct {
	noun string
	mode fs.FileMode
}{
	corev1.HostPathDirectoryOrCreate: {"directory", fs.ModeDir},
	corev1.HostPathDirectory:         {"directory", fs.ModeDir},
	corev1.HostPathFileOrCreate:      {"file", 0},
	corev1.HostPathFile:              {"file", 0},
	corev1.HostPathSocket:            {"socket file", fs.ModeSocket},
	corev1.HostPathCharDev:           {"character device", fs.ModeDevice | fs.ModeCharDevice},
	corev1.HostPathBlockDev:          {"block device", fs.ModeDevice},
}

// checkHostPath makes sure that the path is what its type says, creating it if the type allows.
func checkHostPath(source *corev1.HostPathVolumeSource) error {
	pathType := ptr.Deref(source.Type, corev1.HostPathUnset)
	if _, err := os.Stat(source.Path); errors.Is(err, fs.ErrNotExist) {
		if err := createHostPath(source.Path, pathType); err != nil {
			return err
		}
	}
	info, err := os.Stat(source.Path)
	if want, typed := hostPathTypes[pathType]; typed && (err != nil || info.Mode().Type() != want.mode) {
		return fmt.Errorf("hostPath type check failed: %s is not a %s", source.Path, want.noun)
	}
	return err
}

// createHostPath makes what others may read: the pod's user need not be root.
func createHostPath(path string, pathType corev1.HostPathType) error {
	if pathType == corev1.HostPathFileOrCreate {
		return touch(path, 0o644)
	}
	if pathType == corev1.HostPathDirectoryOrCreate || pathType == corev1.HostPathUnset {
		return os.MkdirAll(path, 0o755)
	}
	return nil
}

func touch(path string, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, mode)
	if err != nil {
		return err
	}
	return f.Close()
}
