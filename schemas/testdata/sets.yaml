- name: statefulset
  base:
    apiVersion: apps/v1
    kind: StatefulSet
    spec: &spec
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [&web {name: web, image: "nginx:1.27"}]}}
  cases:
    <<: &both
      no-spec: {spec: null}
      no-selector: {spec: {selector: null}}
      no-template: {spec: {template: null}}
      no-labels: {spec: {template: {metadata: null}}}
      empty-selector: {spec: {selector: {matchLabels: null}}}
      bad-expression: {spec: {selector: {matchExpressions: [{key: app, operator: Equals}]}, template: {spec: {containers: []}}}}
      bad-selector-value: {spec: {selector: {matchLabels: {app: "a b"}}}}
      dotted.name: {}
      negative-ready: {spec: {minReadySeconds: -1}}
      negative-history: {spec: {revisionHistoryLimit: -1}}
      never: {spec: {template: {spec: {restartPolicy: Never}}}}
      deadline: {spec: {template: {spec: {activeDeadlineSeconds: 60}}}}
      bad-container: {spec: {template: {spec: {containers: [{name: A, ports: [{containerPort: 0}]}]}}}}
      bad-label: {spec: {template: {metadata: {labels: {a: "b c"}, annotations: {"a b": c}}}}}
      hostname: {spec: {template: {spec: {hostname: A_, subdomain: B_}}}}
      unknown-mount: {spec: {template: {spec: {containers: [&mounting {<<: *web, volumeMounts: [{name: data, mountPath: /data}]}]}}}}
      strategy: {spec: {updateStrategy: {type: Recreate}}}
      rolling: {spec: {updateStrategy: {type: RollingUpdate}}}
      rolling-empty: {spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {}}}}
      on-delete: {spec: {updateStrategy: {type: OnDelete}}}
      on-delete-rolling: {spec: {updateStrategy: {type: OnDelete, rollingUpdate: {}}}}
      change-label: [{}, {metadata: {labels: {a: b}, annotations: {a: b}}}]
      change-image: [{}, {spec: {template: {spec: {containers: [{name: web, image: "nginx:1.28"}]}}}}]
      change-to-bad-template: [{}, {spec: {template: {spec: {containers: [{name: A}]}}}}]
      change-options: [{}, {spec: {minReadySeconds: 5, revisionHistoryLimit: 2}}]
      change-to-on-delete: [{}, {spec: {updateStrategy: {type: OnDelete}}}]
      change-selector: [{}, {spec: {selector: {matchLabels: {tier: a}}}}]
      status-collisions: [{}, {status: {collisionCount: 2}}, {status: {collisionCount: 1}}]
    negative: {spec: {replicas: -1, ordinals: {start: -1}, updateStrategy: {rollingUpdate: {partition: -1}}}}
    full: {spec: {replicas: 0, serviceName: web, podManagementPolicy: Parallel, ordinals: {start: 3}, updateStrategy: {rollingUpdate: {partition: 9}}}}
    service: {spec: {serviceName: web.shop}}
    policy: {spec: {podManagementPolicy: Random}}
    retention: {spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}
    bad-retention: {spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Keep, whenDeleted: Keep}}}
    claim: &claiming
      spec:
        template: {spec: {containers: [*mounting]}}
        volumeClaimTemplates: [&data {metadata: {name: data}, spec: &size {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
    claim-empty: {spec: {volumeClaimTemplates: [{}]}}
    claim-name: {spec: {volumeClaimTemplates: [{spec: *size, metadata: {name: Data_}}]}}
    claim-labels: {spec: {volumeClaimTemplates: [{spec: *size, metadata: {name: data, labels: {a: "b c"}}}]}}
    claim-twice: {spec: {volumeClaimTemplates: [*data, *data]}}
    claim-over-volume: {spec: {volumeClaimTemplates: [*data], template: {spec: {volumes: [{name: data, hostPath: {path: ""}}]}}}}
    claim-and-bad-volume: {spec: {volumeClaimTemplates: [*data], template: {spec: {volumes: [{name: other, hostPath: {path: ""}}]}}}}
    change-scale: [{}, {spec: {replicas: 3, ordinals: {start: 1}, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}]
    change-service: [{}, {spec: {serviceName: other}}]
    change-policy: [{}, {spec: {podManagementPolicy: Parallel}}]
    change-claims: [*claiming, {spec: {volumeClaimTemplates: [{spec: *size, metadata: {name: data, labels: {a: b}}}]}}]
    change-same-claims: [*claiming, *claiming]
    status-on-create: {status: {replicas: 3}}
    status: [{}, {metadata: {labels: {a: b}}, spec: {replicas: 5}, status: {replicas: 4, updatedReplicas: 3, readyReplicas: 2, availableReplicas: 1}}]
    status-excess: [{}, {status: {replicas: 1, updatedReplicas: 2, currentReplicas: 2, readyReplicas: 2, availableReplicas: 3}}]
    status-negative: [{}, {status: {observedGeneration: -1, currentReplicas: -1, collisionCount: -1}}]
- name: daemonset
  base: {apiVersion: apps/v1, kind: DaemonSet, spec: *spec}
  cases:
    <<: *both
    node-selector: {spec: {template: {spec: {nodeSelector: {b: c, a: b}}}}}
    generation: {metadata: {annotations: {deprecated.daemonset.template.generation: "7"}}}
    surge: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}}}
    surge-and-unavailable: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}}
    zeros: {spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 0%}}}}
    over-all: {spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 101%}}}}
    surge-over-all: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 101%, maxUnavailable: 0}}}}
    words: {spec: {updateStrategy: {rollingUpdate: {maxUnavailable: some}}}}
    negative-rolling: {spec: {updateStrategy: {rollingUpdate: {maxSurge: -1, maxUnavailable: -1}}}}
    change-generation: [{}, {metadata: {annotations: {deprecated.daemonset.template.generation: "7"}}}]
    status: [{}, {status: {desiredNumberScheduled: 5, currentNumberScheduled: 4, numberReady: 3, updatedNumberScheduled: 2, numberAvailable: 1}}]
    status-negative:
      - {}
      - status:
          {desiredNumberScheduled: -1, currentNumberScheduled: -1, numberReady: -1, updatedNumberScheduled: -1, numberAvailable: -1,
           numberUnavailable: -1, numberMisscheduled: -1, observedGeneration: -1}
- name: revision
  base: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: b}}
  cases:
    no-data: {data: null}
    list: {data: [1]}
    text: {data: a}
    no-revision: {revision: null}
    negative: {revision: -1}
    Name: {}
    owned: {metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: a, controller: true}]}}
    change-revision: [{}, {revision: 2}]
    change-to-negative: [{}, {revision: -2}]
    change-data: [{}, {data: {a: c}}]
