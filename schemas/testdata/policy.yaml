- name: quota
  base: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: "2"}}}
  cases:
    empty: {spec: null}
    name: {metadata: {name: Bad_Name}}
    status: {status: {hard: {pods: "1"}, used: {pods: "1"}}}
    compute: {spec: {hard: {cpu: "1", memory: 1Gi, ephemeral-storage: 1Gi, requests.cpu: 1500m, requests.memory: 1Gi, requests.storage: 1Gi,
      requests.ephemeral-storage: 1Gi, limits.cpu: "2", limits.memory: 2Gi, limits.ephemeral-storage: 1Gi, hugepages-2Mi: 2Mi, requests.hugepages-2Mi: 2Mi}}}
    counts: {spec: {hard: {services: "1", services.nodeports: "1", services.loadbalancers: "1", secrets: "1", configmaps: "1", resourcequotas: "9",
      replicationcontrollers: "1", persistentvolumeclaims: "1", count/widgets.example.com: "1", requests.example.com/gpu: "1", limits.example.com/gpu: "1",
      gold.storageclass.storage.k8s.io/requests.storage: 1Gi}}}
    storage: {spec: {hard: {storage: 1Gi}}}
    unknown: {spec: {hard: {deployments: "1", limits.storage: "1", limits.hugepages-2Mi: 2Mi, "a b": "1", a/b/c: "1", "": "1"}}}
    negative: {spec: {hard: {pods: "-1", cpu: "-1"}}}
    fractions: {spec: {hard: {pods: 500m, services: 500m, services.nodeports: 500m, services.loadbalancers: 500m, secrets: 500m, configmaps: 500m,
      resourcequotas: 500m, replicationcontrollers: 500m, persistentvolumeclaims: 500m, count/pods: 500m, example.com/gpu: 500m,
      requests.example.com/gpu: 500m, kubernetes.io/a: 500m, memory: 500m, gold.storageclass.storage.k8s.io/requests.storage: 500m}}}
    rounded: {spec: {hard: {cpu: 100u}}}
    scopes: {spec: {scopes: [Terminating, NotBestEffort, PriorityClass, CrossNamespacePodAffinity], hard: {cpu: "1", limits.memory: 1Gi, count/pods: "1"}}}
    scope-unknown: {spec: {scopes: [Other]}}
    scope-unknown-alone: {spec: {scopes: [Other], hard: null}}
    scope-twice: {spec: {scopes: [BestEffort, BestEffort]}}
    scope-effort-conflict: {spec: {scopes: [BestEffort, NotBestEffort]}}
    scope-terminating-conflict: {spec: {scopes: [Terminating, NotTerminating]}}
    scope-best-effort-cpu: {spec: {scopes: [BestEffort], hard: {cpu: "1"}}}
    scope-services: {spec: {scopes: [Terminating], hard: {services: "1"}}}
    scope-ephemeral: {spec: {scopes: [PriorityClass], hard: {requests.ephemeral-storage: "1"}}}
    scope-hugepages: {spec: {scopes: [NotTerminating], hard: {hugepages-2Mi: 2Mi}}}
    scope-extended: {spec: {scopes: [BestEffort], hard: {requests.example.com/gpu: "1", count/secrets: "1"}}}
    scope-volumes: {spec: {scopes: [VolumeAttributesClass], hard: {pods: null, requests.storage: 1Gi, persistentvolumeclaims: "1"}}}
    scope-volumes-pods: {spec: {scopes: [VolumeAttributesClass]}}
    selector: {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}, {scopeName: BestEffort, operator: Exists}]}}}
    selector-empty: {spec: {scopeSelector: {}}}
    selector-unknown: {spec: {scopeSelector: {matchExpressions: [{scopeName: Other, operator: Exists}]}}}
    selector-operator: {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Gt}]}}}
    selector-no-values: {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn}]}}}
    selector-values: {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: DoesNotExist, values: [a]}]}}}
    selector-odd-value: {spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["a b"]}]}}}
    selector-only-exists: {spec: {scopeSelector: {matchExpressions: [{scopeName: Terminating, operator: DoesNotExist}]}}}
    selector-affinity-in: {spec: {scopeSelector: {matchExpressions: [{scopeName: CrossNamespacePodAffinity, operator: In, values: [a]}]}}}
    selector-resource: {spec: {hard: {secrets: "1"}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists}]}}}
    selector-conflict: {spec: {scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}, {scopeName: NotBestEffort, operator: Exists}]}}}
    selector-against-scope: {spec: {scopes: [BestEffort], scopeSelector: {matchExpressions: [{scopeName: NotBestEffort, operator: Exists}]}}}
    change: [{}, {spec: {hard: {pods: "3", cpu: "1"}}}]
    change-scopes: [{}, {spec: {scopes: [BestEffort]}}]
    change-scope-order: [{spec: {scopes: [BestEffort, Terminating]}}, {spec: {scopes: [Terminating, BestEffort]}}]
    change-selector: [{}, {spec: {scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}]}}}]
    change-status: [{}, {status: {hard: {pods: "2", limits.cpu: "1", requests.cpu: "1", limits.example.com/gpu: "1", limits.memory: 1Gi}, used: {pods: "1", limits.cpu: 100u}}}]
    change-status-bad: [{}, {status: {hard: {pods: "-2", other: "1"}, used: {pods: 500m, other: "1"}}}]
- name: limits
  base: {apiVersion: v1, kind: LimitRange, spec: {limits: []}}
  at: spec
  cases:
    none: {limits: null}
    max: {limits: [{type: Container, max: {cpu: "1"}}]}
    min: {limits: [{type: Container, min: {cpu: 100u}}]}
    default: {limits: [{type: Container, default: {cpu: "1"}, min: {cpu: 1m, memory: 1Mi}}]}
    default-request: {limits: [{type: Container, defaultRequest: {cpu: "1"}}]}
    pod: {limits: [{type: Pod, max: {cpu: "1"}, min: {cpu: 1m}, maxLimitRequestRatio: {cpu: "2"}}]}
    pod-defaults: {limits: [{type: Pod, default: {cpu: "1"}, defaultRequest: {cpu: "2"}}]}
    pod-storage: {limits: [{type: Pod, max: {storage: "1"}}]}
    claim: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}, default: {storage: 1Gi}}]}
    claim-unbounded: {limits: [{type: PersistentVolumeClaim, max: {cpu: "1"}}]}
    claim-resource: {limits: [{type: PersistentVolumeClaim, min: {storage: "1", other: "1", pods: "1", requests.cpu: "1", example.com/a: "1"}}]}
    type-missing: {limits: [{max: {cpu: "1"}}]}
    type-unknown: {limits: [{type: Node}]}
    type-own: {limits: [{type: example.com/Widget, max: {pods: "1"}}]}
    type-twice: {limits: [{type: Container}, {type: Container}]}
    resource: {limits: [{type: Container, max: {a: "1"}, min: {b: "1"}, default: {c: "1"}, defaultRequest: {d: "1"}, maxLimitRequestRatio: {e: "1"}}]}
    resource-quota: {limits: [{type: Container, max: {requests.example.com/gpu: "1", pods: "1"}}]}
    negative: {limits: [{type: Container, min: {cpu: "-1"}}]}
    min-over-max: {limits: [{type: Pod, min: {cpu: "2"}, max: {cpu: "1"}}]}
    min-over-max-container: {limits: [{type: Container, min: {cpu: "2"}, max: {cpu: "1"}}]}
    request-under-min: {limits: [{type: Container, min: {cpu: "2"}, defaultRequest: {cpu: "1"}}]}
    request-over-max: {limits: [{type: Container, max: {cpu: "1"}, defaultRequest: {cpu: "2"}}]}
    request-over-default: {limits: [{type: Container, default: {cpu: "1"}, defaultRequest: {cpu: "2"}}]}
    default-under-min: {limits: [{type: Container, min: {cpu: "2"}, default: {cpu: "1"}}]}
    default-over-max: {limits: [{type: Container, max: {cpu: "1"}, default: {cpu: "2"}, defaultRequest: {cpu: "1"}}]}
    ratio-small: {limits: [{type: Container, maxLimitRequestRatio: {cpu: 500m}}]}
    ratio-large: {limits: [{type: Container, min: {cpu: "1"}, max: {cpu: "2"}, maxLimitRequestRatio: {cpu: "3"}}]}
    ratio-exact: {limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 250m}, maxLimitRequestRatio: {cpu: 2500m}}]}
    ratio-zero-min: {limits: [{type: Container, min: {cpu: "0"}, max: {cpu: "2"}, maxLimitRequestRatio: {cpu: "3"}}]}
    overcommit: {limits: [{type: Container, default: {example.com/gpu: "2", hugepages-2Mi: 4Mi}, defaultRequest: {example.com/gpu: "1", hugepages-2Mi: 2Mi}}]}
    change: [{}, {limits: [{type: Container, max: {cpu: "1"}}]}]
    change-bad: [{}, {limits: [{type: Node}]}]
- name: priority
  base: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 10}
  cases:
    name: {metadata: {name: Bad_Name}}
    name-system: {metadata: {name: system-mine}}
    name-system-value: {metadata: {name: system-node-critical}}
    name-system-default: {metadata: {name: system-node-critical}, value: 2000001000, globalDefault: true}
    no-value: {value: null}
    negative: {value: -5}
    highest: [{value: 1000000000}, {value: 1}]
    too-high: {value: 1000000001}
    global: {globalDefault: true, description: "for all"}
    never: {preemptionPolicy: Never}
    policy: {preemptionPolicy: Sometimes}
    policy-empty: {preemptionPolicy: ""}
    change: [{}, {description: other, globalDefault: true}]
    change-value: [{}, {value: 11}]
    change-policy: [{}, {preemptionPolicy: Never}]
- name: budget
  base: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {matchLabels: {a: b}}}}
  cases:
    empty: {spec: null}
    name: {metadata: {name: "Odd_Name:1"}}
    name-path: {metadata: {name: "a%b"}}
    status: {status: {disruptionsAllowed: 3}}
    all-pods: {spec: {selector: {matchLabels: null}}}
    percent: {spec: {minAvailable: 100%}}
    unavailable: {spec: {minAvailable: null, maxUnavailable: 0%}}
    both: {spec: {maxUnavailable: 1}}
    negative: {spec: {minAvailable: -1}}
    words: {spec: {minAvailable: "2"}}
    over: {spec: {minAvailable: 101%}}
    unavailable-over: {spec: {minAvailable: null, maxUnavailable: 101%}}
    unavailable-negative: {spec: {minAvailable: null, maxUnavailable: -1%}}
    selector: {spec: {selector: {matchLabels: {"a b": "c d"}, matchExpressions: [{key: a, operator: In}, {key: a, operator: Gt}, {key: a, operator: In, values: ["a b"]}]}}}
    always: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}
    policy: {spec: {unhealthyPodEvictionPolicy: Never}}
    change: [{}, {spec: {minAvailable: 2, selector: {matchLabels: {a: c}}}}]
    change-label: [{}, {metadata: {labels: {a: b}}}]
    change-bad: [{}, {spec: {maxUnavailable: 2}}]
    change-status: [{}, {status: {disruptionsAllowed: 2, currentHealthy: 3, desiredHealthy: 1, expectedPods: 3, observedGeneration: 1}}]
    change-status-negative: [{}, {status: {disruptionsAllowed: -1, currentHealthy: -1, desiredHealthy: -1, expectedPods: -1, observedGeneration: -1}}]
    change-status-condition: [{}, {status: {conditions: [{type: "a b", status: Maybe}]}}]
