package gateway_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/reactors/loop"
	"wake/schemas/core"
)

func claim(name, volume string) loop.Change {
	return loop.Create(core.PersistentVolumeClaims, &corev1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: corev1.PersistentVolumeClaimSpec{VolumeName: volume}})
}

func volume(name, claim string) loop.Change {
	ref := &corev1.ObjectReference{Namespace: "a", Name: claim, UID: types.UID(claim)}
	return loop.Create(core.PersistentVolumes, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{ClaimRef: ref}})
}

func claimant(name, node string, claims ...string) loop.Change {
	change := pod(name, node)
	spec := &change.Object.(*corev1.Pod).Spec
	for _, name := range claims {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		spec.Volumes = append(spec.Volumes, corev1.Volume{VolumeSource: source})
	}
	return change
}

func TestANodeSeesOnlyTheVolumesThatAreBoundToItsPodsClaims(t *testing.T) {
	c := start(t)
	c.do(claim("mine", "v1"), volume("v1", "mine"), claim("theirs", "v2"), volume("v2", "theirs"), claim("mistaken", "v2"), volume("v3", "late"),
		claimant("p1", "n1", "mine", "mistaken", "late"), claimant("p2", "n2", "theirs"))
	l := c.connect("n1")
	const claims = "persistentvolumeclaims/a/"
	sees(t, l, claims+"mine", claims+"mistaken", "persistentvolumes/v1", "pods/a/p1")

	c.do(claim("late", "v3"))
	sees(t, l, claims+"late", claims+"mine", claims+"mistaken", "persistentvolumes/v1", "persistentvolumes/v3", "pods/a/p1")
	c.do(loop.Delete(core.Pods.Kind, c.pod("p1")), claimant("p3", "n1", "theirs"))
	sees(t, l, claims+"theirs", "persistentvolumes/v2", "pods/a/p3")
}
