- name: class
  base: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disk.example.com}
  cases:
    Name: {}
    no-provisioner: {provisioner: null}
    provisioner-in-capitals: {provisioner: Example.COM/Disk}
    bad-provisioner: {provisioner: a b}
    full:
      metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
      parameters: {type: ssd, blank: ""}
      reclaimPolicy: Retain
      mountOptions: [noatime]
      allowVolumeExpansion: true
      volumeBindingMode: WaitForFirstConsumer
      allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
    beta-default: {metadata: {annotations: {storageclass.beta.kubernetes.io/is-default-class: "true"}}}
    not-default: {metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "True"}}}
    bad-words: {reclaimPolicy: Recycle, volumeBindingMode: Later}
    blank-policy: {reclaimPolicy: ""}
    blank-mode: {volumeBindingMode: ""}
    blank-parameter: {parameters: {"": a}}
    empty-term: {allowedTopologies: [{}]}
    bad-expressions: {allowedTopologies: [{matchLabelExpressions: [{key: "a b", values: [a, a]}, {key: zone}, {key: zone, values: ["a b"]}]}]}
    same-terms:
      allowedTopologies:
        - matchLabelExpressions: [{key: zone, values: [a, b]}, {key: rack, values: [a]}]
        - matchLabelExpressions: [{key: rack, values: [a]}, {key: zone, values: [b, a]}]
    change-all: [{}, {provisioner: b.example.com, parameters: {a: b}, reclaimPolicy: Retain, volumeBindingMode: WaitForFirstConsumer}]
    change-the-rest: [{}, {mountOptions: [ro], allowVolumeExpansion: true, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]}]
    change-to-a-fault: [{}, {allowedTopologies: [{}]}]

- name: driver
  base: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {}}
  cases:
    Name: {}
    a_b: {}
    with-a-name-that-is-longer-than-the-sixty-three-characters-of-a-label: {}
    no-spec: {spec: null}
    full:
      spec:
        attachRequired: false
        podInfoOnMount: true
        storageCapacity: true
        requiresRepublish: true
        seLinuxMount: true
        fsGroupPolicy: File
        volumeLifecycleModes: [Persistent, Ephemeral]
        tokenRequests: [{audience: a, expirationSeconds: 600}, {audience: ""}]
    bad-words: {spec: {fsGroupPolicy: All, volumeLifecycleModes: [Forever]}}
    blank-policy: {spec: {fsGroupPolicy: ""}}
    same-modes: {spec: {volumeLifecycleModes: [Ephemeral, Ephemeral]}}
    bad-tokens: {spec: {tokenRequests: [{audience: a, expirationSeconds: 599}, {audience: a, expirationSeconds: 1}, {audience: b, expirationSeconds: 4294967297}]}}
    change-fixed: [{}, {spec: {attachRequired: false, volumeLifecycleModes: [Ephemeral]}}]
    change-the-rest: [{}, {spec: {podInfoOnMount: true, storageCapacity: true, requiresRepublish: true, fsGroupPolicy: None, tokenRequests: [{audience: a}]}}]
    change-to-a-fault: [{}, {spec: {fsGroupPolicy: All}}]

- name: csinode
  base: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: disk.example.com, nodeID: i-1}]}}
  cases:
    Name: {}
    no-drivers: {spec: {drivers: null}}
    full: {spec: {drivers: [{name: A.example.com, nodeID: a, topologyKeys: [example.com/zone, rack], allocatable: {count: 0}}, {name: b, nodeID: b, allocatable: {}}]}}
    blank: {spec: {drivers: [{name: "", nodeID: ""}]}}
    bad-driver: {spec: {drivers: [{name: a_b, nodeID: a, allocatable: {count: -1}, topologyKeys: [a, a, "a b", ""]}]}}
    same-drivers: {spec: {drivers: [{name: a, nodeID: a}, {name: a, nodeID: b}]}}
    long-name: {spec: {drivers: [{name: a-name-that-is-longer-than-the-sixty-three-characters.that-a-driver-may-have, nodeID: a}]}}
    long-id: {spec: {drivers: [{name: a, nodeID: iiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiii}]}}
    change-id: [{}, {spec: {drivers: [{name: disk.example.com, nodeID: i-2}]}}]
    change-keys: [{}, {spec: {drivers: [{name: disk.example.com, nodeID: i-1, topologyKeys: [zone]}]}}]
    change-drivers: [{}, {spec: {drivers: [{name: other.example.com, nodeID: i-2}]}}]

- name: attachment
  base: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, spec: {attacher: disk.example.com, nodeName: n1, source: {persistentVolumeName: disk}}}
  cases:
    Name: {}
    no-spec: {spec: null}
    bad-names: {spec: {attacher: a_b, nodeName: N_1, source: {persistentVolumeName: A_}}}
    blank-volume: {spec: {source: {persistentVolumeName: ""}}}
    born-attached: {status: {attached: true}}
    inline: {spec: {source: {persistentVolumeName: null, inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: a, volumeHandle: a}}}}}
    bad-inline: {spec: {source: {persistentVolumeName: null, inlineVolumeSpec: {capacity: {storage: 1}, storageClassName: a, claimRef: {name: a}, persistentVolumeReclaimPolicy: Delete, hostPath: {path: /a}}}}}
    both: {spec: {source: {inlineVolumeSpec: {accessModes: [ReadWriteOnce], csi: {driver: a, volumeHandle: a}}}}}
    change-node: [{}, {spec: {nodeName: n2}}]
    attach: [{}, {status: {attached: true, attachmentMetadata: {device: /dev/sdb}}}]
    fail: [{}, {status: {attachError: {message: busy}}}]
    long-error: [{}, {status: {attachError: &long {message: eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee}, detachError: *long}}]

- name: capacity
  base: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: fast}
  cases:
    Name: {}
    no-class: {storageClassName: null}
    full: {capacity: 10Gi, maximumVolumeSize: 1Gi, nodeTopology: {matchLabels: {zone: a}}}
    bad: {storageClassName: A_, capacity: "-1", maximumVolumeSize: "-1", nodeTopology: {matchExpressions: [{key: zone, operator: In}]}}
    change-fixed: [{}, {storageClassName: slow, nodeTopology: {}}]
    change-size: [{}, {capacity: 1Gi}]

- name: attributes
  base: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: disk.example.com, parameters: {iops: "3000"}}
  cases:
    Name: {}
    empty: {driverName: null, parameters: null}
    bad: {driverName: a b, parameters: {"": a}}
    blank-value: {parameters: {iops: ""}}
    change: [{}, {driverName: b.example.com, parameters: {iops: "4000"}}]
