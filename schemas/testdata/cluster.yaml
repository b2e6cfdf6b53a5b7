- name: namespace
  base: {apiVersion: v1, kind: Namespace}
  cases:
    name-label: {metadata: {labels: {kubernetes.io/metadata.name: other}}}
    long-name: {metadata: {name: abcdefghabcdefghabcdefghabcdefghabcdefghabcdefghabcdefghabcdefgh}}
    finalizer: {spec: {finalizers: [example.com/a]}, status: {phase: Terminating}}
    bare-finalizer: {spec: {finalizers: [cleanup]}}
    bad-finalizer: {spec: {finalizers: [a/b/c]}}
    change-finalizers: [{}, {spec: {finalizers: []}, metadata: {labels: null}}]
    status: [{}, {status: {phase: Terminating}}]
- name: node
  base: {apiVersion: v1, kind: Node}
  cases:
    name: {metadata: {name: Node_1}}
    full:
      metadata: {labels: {node-role.kubernetes.io/worker: "", kubernetes.io/role: edge}}
      spec: {unschedulable: true, podCIDR: 10.244.9.0/24}
      status:
        capacity: {cpu: "0.0001", pods: 10}
        conditions: [{type: Ready, status: "True"}]
        addresses: [{type: Hostname, address: a}, {type: InternalIP, address: 192.0.2.1}, {type: ExternalIP, address: 192.0.2.2}]
        nodeInfo: {kubeletVersion: v1, osImage: a, kernelVersion: b, containerRuntimeVersion: c}
    silent: {status: {conditions: [{type: Ready, status: Unknown}]}}
    ranges: {spec: {podCIDRs: [10.244.9.0/24, "2001:db8::/64"]}}
    ranges-differ: {spec: {podCIDR: 10.244.8.0/24, podCIDRs: [10.244.9.0/24]}}
    bad-range: {spec: {podCIDR: 10.244.9.0}}
    two-ranges: {spec: {podCIDRs: [10.244.9.0/24, 10.244.8.0/24]}}
    taints: {spec: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}}
    bad-taints: {spec: {taints: [{}, {key: a, value: "b c", effect: Never}, {key: b, effect: NoSchedule}, {key: b, value: c, effect: NoSchedule}]}}
    amounts: {status: {capacity: {cpu: -1, pods: 1.5, example.com/gpu: 0.5}}}
    change-set-range: [{}, {spec: {podCIDR: 10.244.9.0/24, providerID: a}}]
    change-range: [{spec: {podCIDR: 10.244.9.0/24, providerID: a}}, {spec: {podCIDR: 10.244.8.0/24, providerID: b}}]
    change-taint: [{}, {spec: {taints: [{key: a}]}}]
    status: [{}, {spec: {unschedulable: true}, status: {capacity: {cpu: 2}}}]
    status-mistakes: [{}, {status: {allocatable: {cpu: -1}, addresses: [{type: Hostname, address: a}, {type: Hostname, address: a}]}}]
- name: account
  base: {apiVersion: v1, kind: ServiceAccount}
  cases:
    name: {metadata: {name: "a:b"}}
    secrets: {secrets: [{name: a, namespace: other, kind: Secret}], imagePullSecrets: [{name: Any_Name}]}
    change: [{}, {secrets: [{name: a, uid: b}], automountServiceAccountToken: false}]
- name: role
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  cases:
    any-name: {metadata: {name: "System:Any Name"}}
    slash-in-name: {metadata: {name: a/b}}
    empty-rule: {rules: [{}]}
    any-words: {rules: [{apiGroups: ["*"], resources: [Any], verbs: [Fly]}]}
    urls: {rules: [{nonResourceURLs: [/healthz], verbs: [get]}]}
    change: [{}, {rules: [{verbs: [get]}]}]
- name: cluster-role
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  cases:
    urls: {rules: [{nonResourceURLs: [/healthz], verbs: [get]}]}
    urls-and-resources: {rules: [{nonResourceURLs: [/healthz], resources: [pods], verbs: [get]}]}
    aggregated: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}
    no-selectors: {aggregationRule: {}}
    bad-selector: {aggregationRule: {clusterRoleSelectors: [{matchExpressions: [{key: a, operator: In}]}]}}
- name: binding
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: reader}}
  cases:
    subjects: {roleRef: {kind: ClusterRole}, subjects: [{kind: User, name: a}, {kind: User, name: "B c"}, {kind: Group, name: d}, {kind: ServiceAccount, name: e}]}
    no-role: {roleRef: null}
    role-mistakes: {roleRef: {apiGroup: rbac, name: a/b}}
    empty-subject: {subjects: [{}]}
    subject-mistakes: {subjects: [{kind: ServiceAccount, name: A, apiGroup: rbac.authorization.k8s.io}, {kind: User, apiGroup: v1}, {kind: Group, name: a, apiGroup: v1}]}
    change-subjects: [{}, {subjects: [{kind: User, name: a}]}]
    change-role-kind: [{}, {roleRef: {kind: ClusterRole}}]
- name: cluster-binding
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: reader}}
  cases:
    account: {subjects: [{kind: ServiceAccount, name: a, namespace: b}]}
    account-anywhere: {subjects: [{kind: ServiceAccount, name: a}]}
    role: {roleRef: {kind: Role}}
    change-role: [{}, {roleRef: {name: writer}}]
