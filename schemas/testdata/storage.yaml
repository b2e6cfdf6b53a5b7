- name: volume
  base:
    apiVersion: v1
    kind: PersistentVolume
    spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}
  cases:
    no-spec: {spec: null}
    Name: {}
    full: {spec: {storageClassName: fast, accessModes: [ReadWriteMany, ReadOnlyMany, ReadWriteOnce], claimRef: {namespace: a, name: b}, mountOptions: [ro]}}
    class-annotation: {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: old}}, spec: {storageClassName: new}}
    bad-words: {spec: {storageClassName: A_, accessModes: [Any], volumeMode: Tape, persistentVolumeReclaimPolicy: Keep}}
    one-pod: {spec: {accessModes: [ReadWriteOncePod], volumeMode: Block, persistentVolumeReclaimPolicy: Delete}}
    one-pod-and-more: {spec: {accessModes: [ReadWriteOncePod, ReadOnlyMany]}}
    zero: {spec: {capacity: {storage: 0}}}
    negative: {spec: {capacity: {storage: -1}}}
    fraction: {spec: {capacity: {storage: "0.0001"}}}
    other-capacity: {spec: {capacity: {cpu: 1}}}
    backsteps: {spec: {hostPath: {path: /a/../b, type: Folder}}}
    recycle-root: {spec: {hostPath: {path: /}, persistentVolumeReclaimPolicy: Recycle}}
    two-sources: {spec: {nfs: {server: a, path: /}, local: {path: /a}, csi: {driver: a, volumeHandle: a}}}
    local: &local
      spec:
        hostPath: null
        local: {path: /mnt/a}
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}
    local-anywhere: {spec: {hostPath: null, local: {path: ""}}}
    local-backsteps: {spec: {hostPath: null, local: {path: /a/..}, nodeAffinity: {}}}
    no-terms: {spec: {nodeAffinity: {required: {}}}}
    bad-term: {spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In}]}]}}}}
    nfs: {spec: {hostPath: null, nfs: {path: a}}}
    iscsi: {spec: {hostPath: null, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 0}}}
    rbd: {spec: {hostPath: null, rbd: {monitors: [a], image: a, secretRef: {name: a, namespace: a}}}}
    rbd-empty: {spec: {hostPath: null, rbd: {}}}
    disk: {spec: {hostPath: null, gcePersistentDisk: {}}}
    csi: &csi {spec: {hostPath: null, csi: {driver: a.example.com, volumeHandle: a}, volumeAttributesClassName: gold}}
    csi-empty: {spec: {hostPath: null, csi: {nodePublishSecretRef: {}, nodeStageSecretRef: {}, controllerExpandSecretRef: {name: A, namespace: a.b}}}}
    attributes: {spec: {volumeAttributesClassName: ""}}
    status-on-create: {status: {phase: Bound}}
    status: [{}, {spec: {storageClassName: a}, status: {phase: Failed, reason: Broken}}]
    change-much: [{}, {spec: {capacity: {storage: 2Gi}, accessModes: [ReadOnlyMany], storageClassName: a, persistentVolumeReclaimPolicy: Delete}}]
    change-path: [{}, {spec: {hostPath: {path: /other}}}]
    change-mode: [{}, {spec: {volumeMode: Block}}]
    change-add-affinity: [{}, &elsewhere {spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}}]
    change-affinity: [*local, *elsewhere]
    change-expand-secret: [*csi, {spec: {csi: {controllerExpandSecretRef: {name: a, namespace: a}}}}]
    change-drop-attributes: [*csi, {spec: {volumeAttributesClassName: null}}]
- name: claim
  base:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
  cases:
    no-spec: {spec: null}
    Name: {}
    full: {spec: {storageClassName: fast, volumeName: Any_, volumeMode: Block, volumeAttributesClassName: gold, selector: {matchLabels: {a: b}}}}
    empty-classes: {spec: {storageClassName: "", volumeAttributesClassName: ""}}
    class-annotation: &annotated {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: old}}}
    bad-words: {spec: {storageClassName: A_, volumeAttributesClassName: A_, accessModes: [Any], volumeMode: Tape, selector: {matchLabels: {a: "b c"}}}}
    one-pod-and-more: {spec: {accessModes: [ReadWriteOncePod, ReadOnlyMany]}}
    zero: {spec: {resources: {requests: {storage: 0}}}}
    limit-only: {spec: {resources: {requests: null, limits: {storage: 1Gi}}}}
    clone: {spec: {dataSource: {kind: PersistentVolumeClaim, name: a}}}
    snapshot: {spec: {dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: a}}}
    other-source: {spec: {dataSource: {kind: Secret, name: a}}}
    populated: {spec: {dataSourceRef: {apiGroup: example.com, kind: Seed, name: a}}}
    bad-source: {spec: {dataSourceRef: {kind: Secret, name: ""}}}
    bad-source-group: {spec: {dataSourceRef: {apiGroup: A_, kind: "", name: a}}}
    two-sources: {spec: {dataSource: {kind: PersistentVolumeClaim, name: a}, dataSourceRef: {kind: PersistentVolumeClaim, name: b}}}
    status-on-create: {status: {phase: Bound}}
    status: [&named {spec: {volumeName: a}}, &bound {status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}}}]
    status-negative: [{}, {status: {capacity: {storage: -1}, allocatedResources: {storage: -1}}}]
    change-name-volume: [{}, *named]
    change-volume: [*named, {spec: {volumeName: b}}]
    change-name-class: [{}, {spec: {storageClassName: a}}]
    change-class: [{spec: {storageClassName: a}}, {spec: {storageClassName: b}}]
    change-annotation: [{}, *annotated]
    change-annotation-to-field: [*annotated, {metadata: {annotations: null}, spec: {storageClassName: old}}]
    change-annotation-and-other-field: [*annotated, {spec: {storageClassName: new}}]
    change-modes: [{}, {spec: {accessModes: [ReadWriteMany]}}]
    change-mode: [{}, {spec: {volumeMode: Block}}]
    change-attributes: [{}, {spec: {volumeAttributesClassName: gold}}]
    change-bound-attributes: [*named, *bound, {spec: {volumeAttributesClassName: gold}}]
    shrink: [{}, &smaller {spec: {resources: {requests: {storage: 1Gi}}}}]
    shrink-bound: [*named, *bound, *smaller]
