package e2e

import "testing"

func TestAStatefulSetsPodKeepsItsNameAndDataThroughARollout(t *testing.T) {
	c := startCluster(t)
	c.Apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: ` + c.Home + `/disk, type: DirectoryOrCreate}}}`)
	c.Apply(`
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {serviceName: dbs, selector: {matchLabels: {app: db}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: db}}, spec: {securityContext: {runAsUser: 0},
    containers: [{name: db, image: IMAGE, args: [sleep], volumeMounts: [{name: data, mountPath: /data}]}]}}}}`)
	c.Kubectl("rollout status statefulset/db")
	c.Kubectl("exec db-0 -- /hello write /data/row kept")

	c.Kubectl("set env statefulset/db ROUND=2")
	c.Kubectl("rollout status statefulset/db")
	c.want("2\ndb-0", "exec db-0 -- /hello env ROUND HOSTNAME")
	c.want("kept", "exec db-0 -- /hello cat /data/row")
}
