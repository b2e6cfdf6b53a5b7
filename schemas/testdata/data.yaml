- name: configmap
  base: {apiVersion: v1, kind: ConfigMap, data: {a: b}}
  cases:
    empty: {data: null}
    keys: {data: {.hidden: a, UPPER_case-1.txt: a}, binaryData: {logo: AAEC}}
    bad-keys: {data: {.: a, ..: a, ..data: a, "a b": a, "": a}, binaryData: {a/b: AAEC}}
    key-in-both: {binaryData: {a: AAEC}}
    change: [{}, {data: {a: c}}]
    change-freeze: [{}, {data: {a: c}, immutable: true}]
    change-thaw: [{immutable: true}, {immutable: false}]
    change-frozen: [{immutable: true}, {immutable: null, data: null, binaryData: {b: AAEC}}]
    change-frozen-label: [{immutable: true}, {metadata: {labels: {a: b}}}]
    change-finalizer: [{}, {metadata: {finalizers: [cleanup]}}]
- name: secret
  base: {apiVersion: v1, kind: Secret}
  cases:
    strings: {data: {a: YQ==, b: Yg==}, stringData: {a: new, c: ""}}
    bad-key: {stringData: {a/b: c}}
    own-type: {type: "any thing"}
    token: {type: kubernetes.io/service-account-token}
    dockercfg: {type: kubernetes.io/dockercfg}
    dockercfg-text: {type: kubernetes.io/dockercfg, stringData: {.dockercfg: text}}
    registry: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
    registry-missing: {type: kubernetes.io/dockerconfigjson, stringData: {config.json: "{}"}}
    registry-list: {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "[]"}}
    basic: {type: kubernetes.io/basic-auth, stringData: {password: ""}}
    basic-missing: {type: kubernetes.io/basic-auth}
    ssh-empty: {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ""}}
    tls-empty: {type: kubernetes.io/tls, stringData: {tls.crt: "", tls.key: ""}}
    tls-missing: {type: kubernetes.io/tls}
    change-strings: [{stringData: {a: b}}, {stringData: {c: d}}]
    change-type: [{}, {type: example.com/a}]
    change-drop-type: [{type: example.com/a}, {type: null}]
    change-frozen: [{immutable: true}, {immutable: false, stringData: {a: b}}]
    change-frozen-same: [{immutable: true, stringData: {a: b}}, {stringData: {a: b}}]
- name: event
  base: {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, namespace: default, name: web}}
  cases:
    any-name: {metadata: {name: "Any:Name"}}
    bad-label: {metadata: {labels: {a: "b c"}}}
    full: {type: Warning, reason: BackOff, message: " a ", count: 3, source: {component: a, host: b}, firstTimestamp: "2001-01-01T00:00:00Z", involvedObject: {fieldPath: spec}}
    elsewhere: {involvedObject: {namespace: other}}
    cluster-wide: {involvedObject: {kind: Node, namespace: null, name: null}}
    modern-bare: {eventTime: "2001-01-01T00:00:00.000000Z"}
    modern:
      eventTime: "2001-01-01T00:00:00.000000Z"
      involvedObject: {namespace: other}
      series: {count: 4, lastObservedTime: "2002-01-01T00:00:00.000000Z"}
      reportingComponent: example.com/a
      reportingInstance: a
      action: A
      reason: B
    change: [{}, {count: 2, message: again}]
- name: lease
  base: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  cases:
    held: {spec: {holderIdentity: a, leaseDurationSeconds: 15, leaseTransitions: 0}}
    name: {metadata: {name: A}}
    mistakes: {spec: {leaseDurationSeconds: 0, leaseTransitions: -1}}
    change: [{}, {spec: {leaseDurationSeconds: -1}}]
