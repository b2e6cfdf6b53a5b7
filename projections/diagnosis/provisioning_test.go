package diagnosis_test

import (
	"testing"

	"wake/schemas/core"
	"wake/schemas/storage"
)

func TestAClaimSaysWhomItWaitsFor(t *testing.T) {
	w, data := newSetsWorld(t), core.PersistentVolumeClaims.Subject("shop", "data")
	w.write(storage.StorageClasses.Kind, "fast", "provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer")
	w.write(core.PersistentVolumeClaims.Kind, "data", "spec: {storageClassName: fast}")
	w.want(data, "waiting Unbound x1: its class gives it a volume once a pod needs it => .*")

	w.write(core.Pods.Kind, "db", "spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}")
	w.write(core.Pods.Kind, "db", "status: {conditions: [{type: PodScheduled, status: 'False', message: 1 Insufficient cpu}]}")
	w.want(core.Pods.Subject("shop", "db"), "stuck Pending x1: 1 Insufficient cpu => .*")

	w.write(core.PersistentVolumeClaims.Kind, "data", "metadata: {annotations: {volume.kubernetes.io/selected-node: n1}}")
	w.want(core.Pods.Subject("shop", "db"), "stuck Unbound x1: the provisioner disk.example.com has yet to make its volume => .*")
}

func TestAClaimOfAnUnknownClassSaysSo(t *testing.T) {
	w, data := newSetsWorld(t), core.PersistentVolumeClaims.Subject("shop", "data")
	w.write(core.PersistentVolumes.Kind, "a", "spec: {capacity: {storage: 9Gi}, storageClassName: slow}")
	w.write(core.PersistentVolumeClaims.Kind, "data", "spec: {storageClassName: standard, resources: {requests: {storage: 2Gi}}}")
	w.want(data, "stuck Unbound x1: there is no StorageClass standard, .* => .*kubectl get storageclass.*")

	w.write(core.PersistentVolumes.Kind, "b", "spec: {capacity: {storage: 1Gi}, storageClassName: standard}")
	w.want(data, "stuck Unbound x1: no PersistentVolume fits it: b has 1Gi, less than 2Gi; .*")
}

func TestADeletedVolumeNamesTheNodeThatIsToEraseIt(t *testing.T) {
	w := newSetsWorld(t)
	w.Delete(w.write(core.PersistentVolumes.Kind, "disk", `metadata: {annotations: {pv.kubernetes.io/provisioned-by: wake/local}, finalizers: [wake/erase-data]},
		spec: {persistentVolumeReclaimPolicy: Delete, local: {path: /disk},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n2]}]}]}}}`))
	w.Settle()
	w.want(core.PersistentVolumes.Subject("", "disk"), "stuck Released x1: node n2 has yet to erase its data => .*\nwaiting Finalizer .*")
}
