package provision

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/storage"
)

var ownClass = storage.StorageClasses.Subject("", "wake")

// Class makes the reactor that sees that the class wake exists. It leaves one that does as its users have edited it.
func Class() loop.Reactor {
	return loop.Reactor{Name: "storage-class", Version: 1, Initial: []loop.Key{{}}, Decide: supplyClass, Keys: func(_ *view.View, c view.Change) []loop.Key {
		if c.Subject == ownClass {
			return []loop.Key{{}}
		}
		return nil
	}}
}

func supplyClass(in loop.Input) (d loop.Decision) {
	if in.View.Lookup(ownClass) != nil {
		return d
	}
	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: ownClass.Name}, Provisioner: core.LocalProvisioner,
		ReclaimPolicy: new(corev1.PersistentVolumeReclaimDelete), VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
	if _, taken := claims.DefaultClass(in.View); !taken { // as the newest, it would displace the one that the user chose
		class.Annotations = map[string]string{storage.DefaultAnnotation: "true"}
	}
	d.Add(loop.Create(storage.StorageClasses, class).CausedBy(in.View.LastDeletion(ownClass, 0)).Because("every cluster with local storage has it"))
	return d
}
