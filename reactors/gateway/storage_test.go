package gateway_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/storage"
)

func TestANodeSeesOnlyItsOwnAttachmentsAndItsVolumesSecrets(t *testing.T) {
	c := start(t)
	driven := func(name, claim, secret string) loop.Change {
		change := volume(name, claim)
		change.Object.(*corev1.PersistentVolume).Spec.CSI = &corev1.CSIPersistentVolumeSource{NodeStageSecretRef: &corev1.SecretReference{Namespace: "a", Name: secret}}
		return change
	}
	attachment := func(node string) loop.Change {
		return loop.Create(storage.VolumeAttachments, &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.VolumeAttachmentSpec{NodeName: node}})
	}
	c.do(claim("mine", "v1"), driven("v1", "mine", "s1"), claim("theirs", "v2"), driven("v2", "theirs", "s2"), claim("mistaken", "v2"),
		secret("s2", ""), attachment("n1"), attachment("n2"), claimant("p2", "n2", "theirs"))
	l := c.connect("n1")
	const claims, attached = "persistentvolumeclaims/a/", "volumeattachments.storage.k8s.io/n1"
	c.do(claimant("p1", "n1", "mine", "mistaken"))
	c.do(secret("s1", ""))
	sees(t, l, claims+"mine", claims+"mistaken", "persistentvolumes/v1", "pods/a/p1", "secrets/a/s1", attached)
	c.do(loop.Delete(core.Pods.Kind, c.pod("p1")))
	sees(t, l, attached)
}

func TestANodeMayOnlySayThatItHasErasedAVolumeOfItsOwn(t *testing.T) {
	c := start(t)
	local := func(name, node string, deleted *metav1.Time) loop.Change {
		return loop.Create(core.PersistentVolumes, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, DeletionTimestamp: deleted, Finalizers: []string{core.DataProtection, "example.com/backup"},
				Annotations: map[string]string{core.ProvisionedBy: core.LocalProvisioner},
			},
			Spec: corev1.PersistentVolumeSpec{
				PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/" + name}},
				NodeAffinity:                  core.OnlyOn(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}),
				PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			},
		})
	}
	c.do(local("mine", "n1", new(metav1.Now())), local("live", "n1", nil), local("theirs", "n2", new(metav1.Now())))
	l := c.connect("n1")
	sees(t, l, "persistentvolumes/mine")
	for name, left := range map[string]int{"mine": 1, "live": 2, "theirs": 2} {
		pv, _ := view.Get(c.View(), core.PersistentVolumes, "", name)
		bare := pv.Object.DeepCopy()
		bare.Finalizers = nil
		_, err := l.Commit(t.Context(), loop.UpdateMetadata(pv.Kind, bare))
		if pv, _ = view.Get(c.View(), core.PersistentVolumes, "", name); len(pv.Object.Finalizers) != left {
			t.Errorf("%s has the finalizers %v, after: %v", name, pv.Object.Finalizers, err)
		}
	}
	if _, err := l.Commit(t.Context(), loop.Create(storage.CSINodes, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "n2"}})); err == nil {
		t.Error("it wrote another node's CSINode")
	}
}
