package volumes

import (
	"cmp"
	"io/fs"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// noGroup is also what tells chown to leave the group alone.
const noGroup = -1

// fsGroup is the group that owns the pod's volumes, or noGroup.
func fsGroup(pod *corev1.Pod) int {
	if pod.Spec.SecurityContext == nil {
		return noGroup
	}
	return int(ptr.Deref(pod.Spec.SecurityContext.FSGroup, noGroup))
}

// soleUser is the user that all the pod's containers run as, if its spec names one.
func soleUser(pod *corev1.Pod) (uid int, known bool) {
	inherited := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{}).RunAsUser
	for _, c := range containers(pod) {
		user := cmp.Or(ptr.Deref(c.SecurityContext, corev1.SecurityContext{}).RunAsUser, inherited)
		if user == nil || (known && int(*user) != uid) {
			return 0, false
		}
		uid, known = int(*user), true
	}
	return uid, known
}

// makeDir makes or corrects a directory, whatever the umask. Given a group, it passes that on to all made inside.
func makeDir(path string, mode fs.FileMode, group int) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if group != noGroup {
		if err := os.Chown(path, -1, group); err != nil {
			return err
		}
		mode |= fs.ModeSetgid
	}
	return os.Chmod(path, mode)
}
