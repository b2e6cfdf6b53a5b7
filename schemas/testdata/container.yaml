- name: container
  base: &pod
    apiVersion: v1
    kind: Pod
    spec:
      schedulerName: none
      serviceAccountName: default
      automountServiceAccountToken: false
      volumes: [{name: data, emptyDir: {}}, {name: disk, persistentVolumeClaim: {claimName: disk}}]
      containers: [{name: web, image: "nginx:1.27"}]
  at: spec/containers/0
  cases:
    no-name: {name: null}
    upper-name: {name: Web}
    dotted-name: {name: web.server}
    no-image: {image: null}
    padded-image: {image: "nginx "}
    untagged: {image: nginx}
    latest: {image: "example.com:5000/team/app:latest"}
    registry-port: {image: "example.com:5000/app"}
    digest: {image: "nginx@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
    latest-digest: {image: "nginx:latest@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
    unparsable-image: {image: Nginx}
    pull-never: {imagePullPolicy: Never}
    pull-policy: {imagePullPolicy: Sometimes}
    message-policy: {terminationMessagePolicy: Logs}
    message-from-logs: {terminationMessagePolicy: FallbackToLogsOnError, terminationMessagePath: /tmp/end}
    interactive: {stdin: true, stdinOnce: true, tty: true, workingDir: relative, command: [sh], args: [""]}
    port: {ports: [{containerPort: 80}]}
    port-missing: {ports: [{name: http}]}
    port-negative: {ports: [{containerPort: -1}]}
    port-twice: {ports: [{containerPort: 80}, {containerPort: 80}]}
    port-protocol: {ports: [{containerPort: 80, protocol: tcp}]}
    port-sctp: {ports: [{containerPort: 80, protocol: SCTP}]}
    port-numeric-name: {ports: [{containerPort: 80, name: "80"}]}
    port-bad-name-twice: {ports: [{containerPort: 80, name: HTTP}, {containerPort: 81, name: HTTP}]}
    port-name-twice: {ports: [{containerPort: 80, name: a}, {containerPort: 81, name: a}]}
    host-port-range: {ports: [{containerPort: 80, hostPort: 70000}]}
    host-port-twice: {ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]}
    host-port-protocols: {ports: [{containerPort: 80, hostPort: 80}, {containerPort: 80, hostPort: 80, protocol: UDP}]}
    host-port-addresses: {ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80, hostIP: 192.0.2.1}]}
    host-ip: {ports: [{containerPort: 80, hostPort: 80, hostIP: localhost}]}
    change-image: [{}, {image: "nginx:latest"}]
    change-image-away: [{}, {image: null}]
    change-image-padded: [{}, {image: " nginx"}]
    change-name: [{}, {name: other}]
    change-command: [{}, {command: [sh]}]
    change-pull-policy: [{}, {imagePullPolicy: Always}]
    change-resources: [{resources: {limits: {cpu: "1"}}}, {resources: {limits: {cpu: "2"}}}]
    change-nothing: [{resources: {limits: {cpu: "1"}}}, {resources: {limits: {cpu: 1000m}}}]
- name: env
  base: *pod
  at: spec/containers/0
  cases:
    no-name: {env: [{value: a}]}
    relaxed-name: {env: [{name: "1 my.var-x", value: a}]}
    equals-in-name: {env: [{name: A=B}]}
    twice: {env: [{name: A}, {name: A}]}
    empty-source: {env: [{name: A, valueFrom: {}}]}
    value-and-empty-source: {env: [{name: A, value: a, valueFrom: {}}]}
    two-sources: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}, secretKeyRef: {name: s, key: k}}}]}
    file-source: {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: data, path: env, key: A}}}]}
    field: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}, {name: B, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}]}
    field-missing: {env: [{name: A, valueFrom: {fieldRef: {}}}]}
    field-version: {env: [{name: A, valueFrom: {fieldRef: {apiVersion: v2, fieldPath: metadata.name}}}]}
    field-phase: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.phase}}}]}
    field-unknown: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.hostname}}}]}
    field-all-labels: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}
    field-label: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/name']"}}}]}
    field-label-key: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}]}
    field-label-unquoted: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels[app]"}}}]}
    field-label-dotted: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels.app}}}]}
    field-annotation: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['Example.com/A']"}}}]}
    field-subscript: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.name['a']"}}}]}
    resource: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}
    resource-missing: {env: [{name: A, valueFrom: {resourceFieldRef: {}}}]}
    resource-unknown: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: cpu}}}]}
    resource-pages: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi, divisor: 1Mi}}}]}
    resource-cpu-divisor: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]}
    resource-memory-divisor: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1m}}}]}
    resource-canonical-divisor: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1024Ki}}}]}
    config-empty: {env: [{name: A, valueFrom: {configMapKeyRef: {}}}]}
    config-key: {env: [{name: A, valueFrom: {configMapKeyRef: {name: c, key: a/b}}}]}
    secret-name: {env: [{name: A, valueFrom: {secretKeyRef: {name: My_Secret, key: k}}}]}
    secret-no-key: {env: [{name: A, valueFrom: {secretKeyRef: {name: s}}}]}
    from: {envFrom: [{prefix: "1_", secretRef: {name: s, optional: true}}]}
    from-nothing: {envFrom: [{prefix: A}]}
    from-both: {envFrom: [{configMapRef: {name: c}, secretRef: {name: s}}]}
    from-no-name: {envFrom: [{configMapRef: {}}, {secretRef: {}}]}
    from-bad-name: {envFrom: [{configMapRef: {name: A}}]}
    from-dash-name: {envFrom: [{configMapRef: {name: app-}}]}
    from-prefix: {envFrom: [{prefix: A=, configMapRef: {name: c}}]}
- name: resources
  base: *pod
  at: spec/containers/0
  cases:
    guaranteed: {resources: {limits: {cpu: 1, memory: 1Gi}}}
    cpu-limit-only: {resources: {limits: {cpu: 0.5}}}
    burstable: {resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 100m}}}
    zero: {resources: {limits: {cpu: 0, memory: 0}}}
    zero-requests: {resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 0, memory: 0}}}
    rounded: {resources: {requests: {cpu: "0.0001", memory: 1.5Gi}}}
    storage-only: {resources: {limits: {ephemeral-storage: 1Gi}}}
    negative-request: {resources: {requests: {cpu: -1}}}
    negative-limit: {resources: {limits: {memory: -1}}}
    above-limit: {resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}}
    unknown: {resources: {limits: {gpu: 1}}}
    misspelt: {resources: {requests: {CPU: 1}}}
    storage: {resources: {requests: {storage: 1Gi}}}
    bad-name: {resources: {requests: {"a b": 1}}}
    native: {resources: {requests: {kubernetes.io/thing: 500m}}}
    gpu: {resources: {limits: {example.com/gpu: 1}}}
    gpu-no-limit: {resources: {requests: {example.com/gpu: 1}}}
    gpu-unequal: {resources: {requests: {example.com/gpu: 1}, limits: {example.com/gpu: 2}}}
    gpu-fraction: {resources: {limits: {example.com/gpu: 500m}}}
    gpu-quota-name: {resources: {limits: {requests.example.com/gpu: 1}}}
    pages: {resources: {limits: {hugepages-2Mi: 4Mi, memory: 1Gi}}}
    pages-alone: {resources: {limits: {hugepages-2Mi: 4Mi}}}
    pages-fraction: {resources: {limits: {hugepages-2Mi: 3Mi, cpu: 1}}}
    pages-size: {resources: {limits: {hugepages-big: 4Mi, cpu: 1}}}
    claim-unknown: {resources: {claims: [{name: gpu}]}}
    resize: {resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}
    resize-twice: {resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: cpu, restartPolicy: NotRequired}]}
    resize-name: {resizePolicy: [{resourceName: disk, restartPolicy: NotRequired}]}
    resize-no-policy: {resizePolicy: [{resourceName: cpu}]}
- name: probe
  base: *pod
  at: spec/containers/0
  cases:
    http: {livenessProbe: {httpGet: {port: 80}}}
    https: {readinessProbe: {httpGet: {port: web, path: health, scheme: HTTPS, httpHeaders: [{name: X-A, value: b}]}, successThreshold: 2}}
    grpc: {startupProbe: {grpc: {port: 9000}, terminationGracePeriodSeconds: 1}}
    empty: {startupProbe: {}}
    no-command: {livenessProbe: {exec: {}}}
    no-port: {livenessProbe: {httpGet: {path: /}}}
    quoted-port: {livenessProbe: {httpGet: {port: "8080"}}}
    scheme: {livenessProbe: {httpGet: {port: 80, scheme: http}}}
    header: {livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: "X A", value: b}]}}}
    tcp-port: {readinessProbe: {tcpSocket: {port: 65536}}}
    grpc-port: {readinessProbe: {grpc: {port: 0}}}
    all-handlers: {livenessProbe: {exec: {command: [a]}, httpGet: {port: 0}, tcpSocket: {port: 1}, grpc: {port: 1}}}
    negative: {readinessProbe: {grpc: {port: 1}, initialDelaySeconds: -1, timeoutSeconds: -1, periodSeconds: -1, successThreshold: -1, failureThreshold: -1}}
    startup-threshold: {startupProbe: {grpc: {port: 1}, successThreshold: 3}}
    readiness-grace: {readinessProbe: {grpc: {port: 1}, terminationGracePeriodSeconds: 5}}
    zero-grace: {livenessProbe: {grpc: {port: 1}, terminationGracePeriodSeconds: 0}}
    hooks: {lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {sleep: {seconds: 30}}}}
    hook-none: {lifecycle: {}}
    hook-empty: {lifecycle: {preStop: {}}}
    hook-tcp: {lifecycle: {preStop: {tcpSocket: {port: 80}}}}
    hook-two: {lifecycle: {preStop: {exec: {command: [a]}, sleep: {seconds: 1}}}}
    hook-no-command: {lifecycle: {postStart: {exec: {command: []}}}}
    sleep-zero: {lifecycle: {preStop: {sleep: {seconds: 0}}}}
    sleep-negative: {lifecycle: {preStop: {sleep: {seconds: -1}}}}
    sleep-past-grace: {lifecycle: {preStop: {sleep: {seconds: 31}}}}
- name: mount
  base: *pod
  at: spec/containers/0
  cases:
    relative: {volumeMounts: [{name: data, mountPath: data}]}
    empty: {volumeMounts: [{}]}
    unknown: {volumeMounts: [{name: other, mountPath: /a}]}
    volume-twice: {volumeMounts: [{name: data, mountPath: /a, subPath: a..b}, {name: data, mountPath: /b, subPathExpr: $(A)}]}
    path-twice: {volumeMounts: [{name: data, mountPath: /a}, {name: disk, mountPath: /a}]}
    absolute-sub-path: {volumeMounts: [{name: data, mountPath: /a, subPath: /b}]}
    climbing-sub-path: {volumeMounts: [{name: data, mountPath: /a, subPath: a/../b}]}
    climbing-expression: {volumeMounts: [{name: data, mountPath: /a, subPathExpr: ../$(A)}]}
    both-sub-paths: {volumeMounts: [{name: data, mountPath: /a, subPath: a, subPathExpr: b}]}
    propagation: {volumeMounts: [{name: data, mountPath: /a, mountPropagation: Shared}]}
    bidirectional: {volumeMounts: [{name: data, mountPath: /a, mountPropagation: Bidirectional}]}
    bidirectional-privileged: {securityContext: {privileged: true}, volumeMounts: [{name: data, mountPath: /a, mountPropagation: Bidirectional}]}
    recursive: {volumeMounts: [{name: data, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled}]}
    recursive-writable: {volumeMounts: [{name: data, mountPath: /a, recursiveReadOnly: IfPossible}]}
    recursive-propagated: {volumeMounts: [{name: data, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: HostToContainer}]}
    recursive-mode: {volumeMounts: [{name: data, mountPath: /a, recursiveReadOnly: Always}]}
    device: {volumeDevices: [{name: disk, devicePath: /dev/a}]}
    device-empty: {volumeDevices: [{}]}
    device-not-a-claim: {volumeDevices: [{name: data, devicePath: /dev/a}]}
    device-twice: {volumeDevices: [{name: disk, devicePath: /dev/a}, {name: disk, devicePath: /dev/a}]}
    device-climbing: {volumeDevices: [{name: disk, devicePath: /dev/../a}]}
    device-mounted: {volumeDevices: [{name: disk, devicePath: /a}], volumeMounts: [{name: disk, mountPath: /a}]}
- name: security
  base: *pod
  at: spec/containers/0
  cases:
    hardened: {securityContext: {runAsUser: 1000, runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}
    root-and-not: {securityContext: {runAsUser: 0, runAsNonRoot: true}}
    ids: {securityContext: {runAsUser: -1, runAsGroup: 2147483648}}
    privileged-confined: {securityContext: {privileged: true, allowPrivilegeEscalation: false}}
    admin-confined: {securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}, allowPrivilegeEscalation: false}}
    short-admin-confined: {securityContext: {capabilities: {add: [SYS_ADMIN]}, allowPrivilegeEscalation: false}}
    proc-default: {securityContext: {procMount: Default}}
    proc-unmasked: {securityContext: {procMount: Unmasked}}
    proc-unknown: {securityContext: {procMount: Open}}
    seccomp-empty: {securityContext: {seccompProfile: {}}}
    seccomp-type: {securityContext: {seccompProfile: {type: Default}}}
    seccomp-no-file: {securityContext: {seccompProfile: {type: Localhost}}}
    seccomp-absolute: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: /a.json}}}
    seccomp-stray-file: {securityContext: {seccompProfile: {type: Unconfined, localhostProfile: a.json}}}
    apparmor: {securityContext: {appArmorProfile: {type: Localhost, localhostProfile: web}}}
    apparmor-empty: {securityContext: {appArmorProfile: {}}}
    apparmor-type: {securityContext: {appArmorProfile: {type: Default}}}
    apparmor-no-name: {securityContext: {appArmorProfile: {type: Localhost}}}
    apparmor-stray-name: {securityContext: {appArmorProfile: {type: RuntimeDefault, localhostProfile: web}}}
