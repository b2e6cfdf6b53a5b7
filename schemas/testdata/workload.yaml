- name: deployment
  base:
    apiVersion: apps/v1
    kind: Deployment
    spec: &spec
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [&web {name: web, image: "nginx:1.27"}]}}
  cases:
    no-spec: {spec: null}
    no-selector: {spec: {selector: null}}
    no-template: {spec: {template: null}}
    no-labels: {spec: {template: {metadata: null}}}
    empty-selector: {spec: {selector: {matchLabels: null}}}
    expression: {spec: {selector: {matchExpressions: [{key: tier, operator: NotIn, values: [b, a]}, {key: old, operator: DoesNotExist}]}}}
    bad-expression: {spec: {selector: {matchExpressions: [{key: app, operator: Equals}]}, template: {spec: {containers: []}}}}
    bad-selector-value: {spec: {selector: {matchLabels: {app: "a b"}}}}
    negative: {spec: {replicas: -1, minReadySeconds: -1, revisionHistoryLimit: -1, progressDeadlineSeconds: -1}}
    zeros: {spec: {replicas: 0, revisionHistoryLimit: 0, paused: true}}
    zero-deadline: {spec: {progressDeadlineSeconds: 0}}
    ready-past-deadline: {spec: {minReadySeconds: 600}}
    recreate: {spec: {strategy: {type: Recreate}}}
    recreate-rolling: {spec: {strategy: {type: Recreate, rollingUpdate: {}}}}
    strategy: {spec: {strategy: {type: BlueGreen}}}
    surge-only: {spec: {strategy: {rollingUpdate: {maxSurge: 200%}}}}
    zero-percents: {spec: {strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0%}}}}
    quoted-count: {spec: {strategy: {rollingUpdate: {maxSurge: "1", maxUnavailable: 0}}}}
    words: {spec: {strategy: {rollingUpdate: {maxSurge: some, maxUnavailable: 0}}}}
    negative-rolling: {spec: {strategy: {rollingUpdate: {maxSurge: -1, maxUnavailable: -5%}}}}
    over-all: {spec: {strategy: {rollingUpdate: {maxUnavailable: 101%}}}}
    large-count: {spec: {strategy: {rollingUpdate: {maxUnavailable: 200}}}}
    status-on-create: {status: {replicas: 3}}
    change-scale: [{}, {spec: {replicas: 3}}]
    change-label: [{}, {metadata: {labels: {a: b}}}]
    change-annotation: [{}, {metadata: {annotations: {a: b}}}]
    change-to-recreate: [{}, {spec: {strategy: {type: Recreate}}}]
    change-to-rolling: [{spec: {strategy: {type: Recreate}}}, {spec: {strategy: {type: RollingUpdate}}}]
    change-selector: [{}, {spec: {selector: {matchLabels: {tier: a}}}}]
    change-template-labels: [{}, {spec: {template: {metadata: {labels: {app: other}}}}}]
    status: [{}, {metadata: {labels: {a: b}}, spec: {replicas: 5}, status: {replicas: 4, updatedReplicas: 3, readyReplicas: 2, availableReplicas: 1}}]
    status-excess: [{}, {status: {replicas: 1, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}}]
    status-unready: [{}, {status: {replicas: 1, availableReplicas: 1}}]
    status-negative: [{}, {status: {observedGeneration: -1, unavailableReplicas: -1, collisionCount: -1}}]
    status-collisions: [{}, {status: {collisionCount: 2}}, {status: {collisionCount: 1}}]
- name: template
  base: {apiVersion: apps/v1, kind: Deployment, spec: *spec}
  at: spec/template
  cases:
    label: {metadata: {labels: {version: "1.0+beta"}}}
    annotation: {metadata: {annotations: {"a b": c}}}
    cost: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: low}}}
    named: {metadata: {name: Any_Name, namespace: other}}
    apparmor: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/web: runtime/default}}}
    limits: {spec: {containers: [{<<: *web, resources: {limits: {cpu: "0.0005"}}}, {name: b, image: " "}]}}
    host-network: {spec: {hostNetwork: true, containers: [{<<: *web, ports: [{containerPort: 80}]}]}}
    host-network-port: {spec: {hostNetwork: true, containers: [{<<: *web, ports: [{containerPort: 80, hostPort: 81}]}]}}
    on-failure: {spec: {restartPolicy: OnFailure}}
    deadline: {spec: {activeDeadlineSeconds: 60}}
    negative-grace: {spec: {terminationGracePeriodSeconds: -1}}
    ephemeral-container: {spec: {ephemeralContainers: [{name: debug, image: a}]}}
    account-alias: {spec: {serviceAccount: deployer}}
    names: {spec: {serviceAccountName: A, priorityClassName: A, runtimeClassName: A, preemptionPolicy: Always}}
    overhead: {spec: {overhead: {cpu: -1}}}
    token: {spec: {volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: t}}]}}]}}
    gate-and-node: {spec: {schedulingGates: [{name: a}], nodeName: a}}
    spread-keys: {spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app]}]}}
    change-account: [{spec: {serviceAccountName: a}}, {spec: {serviceAccountName: b}}]
    change-drop-account: [{spec: {serviceAccountName: a}}, {spec: {serviceAccountName: null}}]
- name: replicaset
  base: {apiVersion: apps/v1, kind: ReplicaSet, spec: *spec}
  cases:
    no-spec: {spec: null}
    empty-selector: {spec: {selector: {matchLabels: null}}}
    negative: {spec: {replicas: -1, minReadySeconds: -1}}
    never: {spec: {template: {spec: {restartPolicy: Never}}}}
    change-scale: [{}, {spec: {replicas: 0}}]
    change-annotation: [{}, {metadata: {annotations: {a: b}}}]
    change-selector: [{}, {spec: {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}}]
    status: [{}, {metadata: {labels: {a: b}}, status: {replicas: 3, readyReplicas: 2}}]
    status-excess: [{}, {status: {replicas: 1, fullyLabeledReplicas: 2, readyReplicas: 2, availableReplicas: 3}}]
