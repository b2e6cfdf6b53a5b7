- name: pod
  base: &pod
    apiVersion: v1
    kind: Pod
    metadata: {labels: {app: web, track: stable}}
    spec:
      schedulerName: none
      serviceAccountName: default
      automountServiceAccountToken: false
      containers: [&web {name: web, image: "nginx:1.27"}]
  at: spec
  cases:
    no-containers: {containers: null}
    two-unnamed: {containers: [{image: a}, {image: a}]}
    account-alias: {serviceAccountName: null, serviceAccount: default}
    account-alias-loses: {serviceAccount: other}
    restart-policy: {restartPolicy: never}
    negative-grace: {terminationGracePeriodSeconds: -5}
    zero-grace: {terminationGracePeriodSeconds: 0}
    deadline: {activeDeadlineSeconds: 60}
    zero-deadline: {activeDeadlineSeconds: 0}
    huge-deadline: {activeDeadlineSeconds: 2147483648}
    no-service-links: {enableServiceLinks: false}
    pull-secret: {imagePullSecrets: [{name: Not_A_Name}, {}]}
    readiness-gate: {readinessGates: [{conditionType: example.com/ready}]}
    readiness-gate-name: {readinessGates: [{conditionType: "a b"}]}
    ephemeral-container: {ephemeralContainers: [{name: debug, image: busybox}]}
    mixed-qos: {containers: [{<<: *web, resources: {limits: {cpu: 1, memory: 1Gi}}}, {name: log, image: a}]}
    init-qos: {containers: [{<<: *web, resources: {limits: {cpu: 1, memory: 1Gi}}}], initContainers: [{name: a, image: a}]}
    init-limits: {initContainers: [{name: a, image: a, resources: {limits: {cpu: 1}}}]}
    init-name-taken: {initContainers: [*web]}
    init-twice: {initContainers: [{name: a, image: a}, {name: a, image: a}]}
    init-no-image: {initContainers: [{name: a}]}
    init-probes: {initContainers: [{name: a, image: a, livenessProbe: {}, readinessProbe: {}, startupProbe: {}, lifecycle: {}}]}
    init-restart-probe: {initContainers: [{name: a, image: a, restartPolicy: Never, readinessProbe: {tcpSocket: {port: 1}}}]}
    init-host-ports:
      initContainers: [{name: a, image: a, ports: [&port {containerPort: 1, hostPort: 1}]}, {name: b, image: a, ports: [*port, *port]}]
    sidecar: {initContainers: [{name: a, image: a, restartPolicy: Always, startupProbe: {tcpSocket: {port: 1}}}]}
    sidecar-probe: {initContainers: [{name: a, image: a, restartPolicy: Always, readinessProbe: {}, lifecycle: {preStop: {}}}]}
    resize-never: {restartPolicy: Never, containers: [{<<: *web, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}
    own-limits: {resources: {limits: {cpu: 1, memory: 1Gi}}}
    own-requests: {resources: {requests: {cpu: 1}}}
    own-empty: {resources: {}, containers: [{<<: *web, resources: {requests: {cpu: 100m}}}]}
    own-limits-and-theirs: {resources: {limits: {cpu: 1, memory: 1Gi}}, containers: [{<<: *web, resources: {requests: {cpu: 100m}}}]}
    own-too-small: {resources: {requests: {cpu: 50m}}, containers: [{<<: *web, resources: {requests: {cpu: 100m}}}]}
    own-limit-too-small: {resources: {limits: {cpu: 1}}, containers: [{<<: *web, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}]}
    own-storage: {resources: {limits: {ephemeral-storage: 1Gi}}}
    claim: {resourceClaims: [{name: gpu, resourceClaimName: gpu}], containers: [{<<: *web, resources: {claims: [{name: gpu}]}}]}
    claim-no-source: {resourceClaims: [{name: gpu}]}
    claim-names: {resourceClaims: [{name: GPU, resourceClaimTemplateName: GPU}]}
    change-add-container: [{}, {containers: [*web, {name: log, image: a}]}]
    change-add-init: [{}, {initContainers: [{name: a, image: a}]}]
    change-init-image: [{initContainers: [{name: a, image: a}]}, {initContainers: [{name: a, image: b}]}]
    change-restart-policy: [{}, {restartPolicy: Never}]
    change-grace: [{}, {terminationGracePeriodSeconds: 1}]
    change-node: [{}, {nodeName: other}]
    change-set-deadline: [{}, {activeDeadlineSeconds: 60}]
    change-lower-deadline: [{activeDeadlineSeconds: 60}, {activeDeadlineSeconds: 30}]
    change-raise-deadline: [{activeDeadlineSeconds: 60}, {activeDeadlineSeconds: 90}]
    change-drop-deadline: [{activeDeadlineSeconds: 60}, {activeDeadlineSeconds: null}]
- name: network
  base: *pod
  at: spec
  cases:
    names: {hostname: a, subdomain: b, setHostnameAsFQDN: true}
    bad-names: {hostname: a.b, subdomain: B}
    host: {hostNetwork: true, containers: [{<<: *web, ports: [{containerPort: 80}]}], initContainers: [{name: a, image: a, ports: [{containerPort: 81}]}]}
    host-other-port: {hostNetwork: true, containers: [{<<: *web, ports: [{containerPort: 80, hostPort: 8080}]}]}
    host-port-taken: {hostNetwork: true, containers: [{<<: *web, ports: [{containerPort: 80}]}, {name: b, image: b, ports: [{containerPort: 80}]}]}
    port-name-in-two: {containers: [{<<: *web, ports: [{name: a, containerPort: 80}]}, {name: b, image: b, ports: [{name: a, containerPort: 81}]}]}
    alias: {hostAliases: [{ip: "::1", hostnames: [a.b]}, {ip: 010.0.0.1}]}
    bad-alias: {hostAliases: [{ip: host, hostnames: [a, A_b]}, {hostnames: [a]}]}
    dns-policy: {dnsPolicy: Cluster}
    dns-none: {dnsPolicy: None}
    dns-no-servers: {dnsPolicy: None, dnsConfig: {searches: [a]}}
    dns-own: {dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1], searches: [., a.b., _x.b], options: [{name: ndots, value: "2"}]}}
    dns-four-servers: {dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3, 192.0.2.4]}}
    dns-mistakes: {dnsConfig: {nameservers: [dns.example.com], searches: ["a b"], options: [{value: "2"}]}}
- name: isolation
  base: *pod
  at: spec
  cases:
    ids: {securityContext: {runAsUser: -1, runAsGroup: -1, fsGroup: -1, supplementalGroups: [1, -1]}}
    policies: {securityContext: {fsGroupChangePolicy: OnRootMismatch, supplementalGroupsPolicy: Strict, seLinuxChangePolicy: Recursive}}
    bad-policies: {securityContext: {fsGroupChangePolicy: Never, supplementalGroupsPolicy: Loose, seLinuxChangePolicy: MountOption}}
    profiles: {securityContext: {seccompProfile: {type: Localhost}, appArmorProfile: {type: Other}}}
    sysctls: {securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}, {name: net/ipv4/conf/eth0.1/rp_filter, value: "1"}]}}
    bad-sysctls: {securityContext: {sysctls: [{value: "1"}, {name: Net.Core, value: "1"}, {name: a.b, value: "1"}, {name: a.b, value: "1"}]}}
    host-network-sysctl: {hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}, {name: kernel.sem, value: "1"}]}}
    host-ipc-sysctl: {hostIPC: true, securityContext: {sysctls: [{name: kernel.shmmax, value: "1"}, {name: fs.mqueue.msg_max, value: "1"}, {name: kernel.panic, value: "1"}]}}
    shared-and-host-pid: {hostPID: true, shareProcessNamespace: true}
    own-users: {hostUsers: false, containers: [{<<: *web, securityContext: {procMount: Unmasked}}]}
    own-users-on-host: {hostUsers: false, hostNetwork: true, hostPID: true, hostIPC: true}
    linux: {os: {name: linux}, securityContext: {runAsUser: 1}}
    os-missing: {os: {}}
    os-unknown: {os: {name: plan9}}
    linux-with-windows: {os: {name: linux}, securityContext: {windowsOptions: {}}, containers: [{<<: *web, securityContext: {windowsOptions: {}}}]}
    windows-with-linux:
      {os: {name: windows}, hostPID: true, securityContext: {runAsUser: 1, runAsNonRoot: true}, containers: [{<<: *web, securityContext: {privileged: false}}]}
- name: volume
  base: *pod
  at: spec
  cases:
    no-source: {volumes: [{name: a}]}
    no-name: {volumes: [{emptyDir: {}}]}
    dotted-name: {volumes: [{name: a.b}]}
    twice: {volumes: [{name: a}, {name: a}]}
    mounted-but-invalid: {volumes: [{name: a, configMap: {}}], containers: [{<<: *web, volumeMounts: [{name: a, mountPath: /a}]}]}
    two-sources: {volumes: [{name: a, emptyDir: {}, configMap: {name: a}}, {name: b, secret: {secretName: a}, hostPath: {path: /}}]}
    claim-and-config: {volumes: [{name: a, configMap: {name: a}, persistentVolumeClaim: {claimName: a}}]}
    memory: {volumes: [{name: a, emptyDir: {medium: Memory, sizeLimit: 1024Mi}}]}
    any-medium: {volumes: [{name: a, emptyDir: {medium: Tape}}]}
    negative-size: {volumes: [{name: a, emptyDir: {sizeLimit: -1}}]}
    host: {volumes: [{name: a, hostPath: {path: relative}}]}
    host-mistakes: {volumes: [{name: a, hostPath: {type: Dir}}, {name: b, hostPath: {path: /a/../b, type: Dir}}]}
    secret: {volumes: [{name: a, secret: {secretName: Any_Name, items: [{key: a, path: b/c, mode: 256}]}}]}
    secret-mistakes: {volumes: [{name: a, secret: {defaultMode: -1, items: [{}]}}]}
    config-paths: {volumes: [{name: a, configMap: {name: a, items: [{key: a, path: /a}, {key: a, path: ../a}, {key: a, path: ..a}, {key: a, path: a/..b, mode: 512}]}}]}
    config-path-twice: {volumes: [{name: a, configMap: {name: a, items: [{key: a, path: a}, {key: b, path: a}]}}]}
    downward:
      volumes: [{name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.labels}}, {path: b, resourceFieldRef: {containerName: web, resource: limits.cpu}}]}}]
    downward-empty-item: {volumes: [{name: a, downwardAPI: {defaultMode: 777, items: [{mode: 777}]}}]}
    downward-node-name: {volumes: [{name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: spec.nodeName}}]}}]}
    downward-no-container: {volumes: [{name: a, downwardAPI: {items: [{path: a, resourceFieldRef: {resource: limits.cpu}}]}}]}
    downward-both: {volumes: [{name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}, resourceFieldRef: {resource: a}}]}}]}
    projected:
      volumes: [{name: a, projected: {sources: [{}, {secret: {name: a}}, {serviceAccountToken: {path: t}}, {downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.uid}}]}}]}}]
    projected-nothing: {volumes: [{name: a, projected: {}}]}
    projected-no-names: {volumes: [{name: a, projected: {defaultMode: 999, sources: [{secret: {}}, {configMap: {items: [{}]}}, {downwardAPI: {items: [{}]}}]}}]}
    projected-two-in-one: {volumes: [{name: a, projected: {sources: [{secret: {name: a}, configMap: {name: a}}]}}]}
    projected-conflict: {volumes: [{name: a, projected: {sources: [{secret: &item {name: a, items: [{key: a, path: a}]}}, {configMap: *item}]}}]}
    token-conflict: {volumes: [{name: a, projected: {sources: [{secret: *item}, {serviceAccountToken: {path: a}}]}}]}
    token-short: {volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 599}}]}}]}
    token-no-path: {volumes: [{name: a, projected: {sources: [{serviceAccountToken: {}}]}}]}
    token-climbing: {volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: ../t}}]}}]}
    storage:
      volumes:
        - {name: a, nfs: {server: a, path: /a}}
        - {name: b, csi: {driver: Example.com}}
        - {name: c, rbd: {monitors: [a], image: a}}
        - {name: d, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 0}}
        - {name: e, azureDisk: {diskName: a, diskURI: "https://a"}}
        - {name: f, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - {name: g, scaleIO: {gateway: a, system: a, volumeName: a}}
    storage-empty:
      volumes:
        - {name: a, nfs: {}}
        - {name: b, csi: {}}
        - {name: c, rbd: {}}
        - {name: d, iscsi: {}}
        - {name: e, azureDisk: {}}
        - {name: f, ephemeral: {}}
        - {name: g, scaleIO: {}}
        - {name: h, persistentVolumeClaim: {}}
        - {name: i, gcePersistentDisk: {}}
        - {name: j, awsElasticBlockStore: {partition: 256}}
        - {name: k, gitRepo: {directory: /a}}
        - {name: l, glusterfs: {}}
        - {name: m, flocker: {}}
        - {name: nn, cinder: {}}
        - {name: o, cephfs: {}}
        - {name: p, quobyte: {}}
        - {name: q, fc: {}}
        - {name: r, flexVolume: {}}
        - {name: s, azureFile: {}}
        - {name: t, vsphereVolume: {}}
        - {name: u, photonPersistentDisk: {}}
        - {name: v, portworxVolume: {}}
        - {name: w, storageos: {}}
    ephemeral-empty-claim: {volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {}}}}]}
    ephemeral-mistakes:
      volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [RWO], storageClassName: A, volumeMode: Disk, resources: {requests: {storage: 0}}}}}}]
- name: placement
  base: *pod
  at: spec
  cases:
    node-name: {nodeName: Node_1}
    node-selector: {nodeSelector: {"a b": "c d"}}
    tolerations: {tolerations: [{operator: Exists}, {key: a}, {key: a, value: b, effect: NoExecute, tolerationSeconds: -1}]}
    toleration-no-key: {tolerations: [{effect: NoSchedule}]}
    toleration-key: {tolerations: [{key: "a b"}]}
    toleration-value: {tolerations: [{key: a, value: "b c"}]}
    toleration-exists-value: {tolerations: [{key: a, operator: Exists, value: b}]}
    toleration-operator: {tolerations: [{key: a, operator: Gt, value: "1"}]}
    toleration-seconds: {tolerations: [{key: a, effect: NoSchedule, tolerationSeconds: 1}]}
    gate: {schedulingGates: [{name: example.com/a}]}
    gate-mistakes: {schedulingGates: [{name: "a b"}, {name: a}, {name: a}]}
    gate-and-node: {schedulingGates: [{name: a}], nodeName: a}
    spread: {topologySpreadConstraints: [&spread {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}
    spread-empty: {topologySpreadConstraints: [{}]}
    spread-any-key: {topologySpreadConstraints: [{<<: *spread, minDomains: 2}, {maxSkew: 1, topologyKey: "a b", whenUnsatisfiable: ScheduleAnyway}]}
    spread-twice: {topologySpreadConstraints: [*spread, *spread]}
    spread-zero-domains: {topologySpreadConstraints: [{<<: *spread, minDomains: 0}]}
    spread-soft-domains: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, minDomains: 2}]}
    spread-policies: {topologySpreadConstraints: [{<<: *spread, nodeAffinityPolicy: a, nodeTaintsPolicy: b}]}
    spread-selector: {topologySpreadConstraints: [{<<: *spread, labelSelector: {matchExpressions: [{key: a, operator: In}]}}]}
    spread-keys: {topologySpreadConstraints: [{<<: *spread, labelSelector: {}, matchLabelKeys: [track, absent]}]}
    spread-keys-alone: {topologySpreadConstraints: [{<<: *spread, matchLabelKeys: [track]}]}
    spread-key-name: {topologySpreadConstraints: [{<<: *spread, labelSelector: {}, matchLabelKeys: ["a b"]}]}
    spread-key-in-selector: {topologySpreadConstraints: [{<<: *spread, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app]}]}
    spread-absent-key-in-selector: {topologySpreadConstraints: [{<<: *spread, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a]}]}
    change-add-toleration: [{tolerations: [{key: a}]}, {tolerations: [{key: b}, {key: a}]}]
    change-drop-toleration: [{tolerations: [{key: a}]}, {tolerations: [{key: b}]}]
    change-toleration-seconds: [{tolerations: [{key: a, effect: NoExecute}]}, {tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 5}]}]
    change-selector: [{}, {nodeSelector: {a: b}}]
    change-add-gate: [{}, {schedulingGates: [{name: a}]}]
    change-drop-gate: [{schedulingGates: [{name: a}]}, {schedulingGates: null}]
    change-gated-add-selector: [{schedulingGates: [{name: a}]}, {nodeSelector: {a: b}}]
    change-gated-other-selector: [{schedulingGates: [{name: a}], nodeSelector: {a: b}}, {nodeSelector: {a: c}}]
- name: affinity
  base:
    apiVersion: v1
    kind: Pod
    metadata: {labels: {app: web, track: stable}}
    spec: {schedulerName: none, automountServiceAccountToken: false, serviceAccountName: default, containers: [*web], schedulingGates: [{name: a}], affinity: {}}
  at: spec/affinity
  cases:
    node-no-terms: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}
    node-empty-term: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}
    node-labels:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: a, operator: In}
                - {key: a, operator: Exists, values: [b]}
                - {key: a, operator: Gt, values: ["1", "2"]}
                - {key: a, operator: Lt, values: [text]}
                - {key: "a b", operator: Equals}
                - {key: a, operator: NotIn, values: [b, "c d"]}
    node-fields:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchFields:
                - {key: metadata.name, operator: In, values: [a, b]}
                - {key: metadata.name, operator: Exists}
                - {key: spec.unschedulable, operator: In, values: [A]}
                - {key: metadata.name, operator: NotIn, values: [A]}
    node-preferred:
      {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: a, operator: In, values: ["b c"]}]}}]}}
    node-preferred-mistakes:
      {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{}, {weight: 101, preference: {matchExpressions: [{key: a, operator: In}]}}]}}
    pod-empty-term: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{}]}}
    pod-mistakes:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: "a b", namespaces: [a.b], labelSelector: {matchLabels: {a: "b c"}}, namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}}
    pod-preferred-mistakes: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{}]}}
    pod-keys:
      podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [app], mismatchLabelKeys: [track]}]}
      podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: a, labelSelector: {}, matchLabelKeys: [track]}}]}
    pod-keys-alone: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, matchLabelKeys: [app], mismatchLabelKeys: [track]}]}}
    pod-key-in-both:
      {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [app], mismatchLabelKeys: [app]}]}}
    pod-key-in-selector:
      {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [app]}]}}
    change-first-term: [{}, &one {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [&a {key: a, operator: Exists}]}]}}}]
    change-narrow: [*one, {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [*a, *a]}]}}}]
    change-widen: [*one, {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}]
    change-drop: [*one, {nodeAffinity: null}]
    change-pod-affinity: [{}, {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}]}}]
- name: meta
  base: *pod
  at: metadata
  cases:
    dotted-name: {name: web.example}
    upper-name: {name: Web}
    generate-name: {generateName: Web-}
    generation: {generation: 7}
    finalizer: {finalizers: [cleanup]}
    both-propagations: {finalizers: [orphan, foregroundDeletion]}
    owner-empty: {ownerReferences: [{}]}
    two-controllers: {ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a, controller: true}, {apiVersion: v1, kind: A, name: b, uid: b, controller: true}]}
    cost: {annotations: {controller.kubernetes.io/pod-deletion-cost: "-5"}}
    cost-text: {annotations: {controller.kubernetes.io/pod-deletion-cost: low}}
    cost-signed: {annotations: {controller.kubernetes.io/pod-deletion-cost: "+5"}}
    seccomp: {annotations: {seccomp.security.alpha.kubernetes.io/pod: strict}}
    apparmor: {annotations: {container.apparmor.security.beta.kubernetes.io/web: runtime/default}}
    apparmor-local: {annotations: {container.apparmor.security.beta.kubernetes.io/web: localhost/web}}
    apparmor-profile: {annotations: {container.apparmor.security.beta.kubernetes.io/web: strict}}
    apparmor-container: {annotations: {container.apparmor.security.beta.kubernetes.io/db: unconfined}}
    change-label: [{}, {labels: {app: other}}]
    change-bad-label: [{}, {labels: {app: "a b"}}]
    change-finalizer: [{}, {finalizers: [cleanup]}]
- name: status
  base:
    apiVersion: v1
    kind: Pod
    spec:
      schedulerName: none
      serviceAccountName: default
      automountServiceAccountToken: false
      readinessGates: [{conditionType: example.com/a}, {conditionType: example.com/b}]
      initContainers: [{name: setup, image: a}, {name: proxy, image: a, restartPolicy: Always}]
      containers: [*web, {name: log, image: a}]
  cases:
    on-create: {status: {phase: Running, podIP: 192.0.2.1}}
    keeps-spec: [{}, {spec: {activeDeadlineSeconds: 5}, status: {phase: Running, qosClass: null}}]
    qos: [{}, {status: {qosClass: Guaranteed}}]
    address: [{}, {status: {podIP: 192.0.2.1, hostIP: 192.0.2.2, nominatedNodeName: a}}]
    addresses: [{}, {status: {podIPs: [{ip: 192.0.2.1}, {ip: "2001:db8::1"}]}}]
    address-changed: [{}, {status: {podIP: 192.0.2.1}}, {status: {podIP: 192.0.2.2}}]
    bad-address: [{}, {status: {podIP: a}}]
    two-addresses: [{}, {status: {podIPs: [{ip: 192.0.2.1}, {ip: 192.0.2.2}]}}]
    host-addresses: [{}, {status: {hostIP: 192.0.2.1, hostIPs: [{ip: 192.0.2.2}]}}]
    mistakes: [{}, {status: {observedGeneration: -1, nominatedNodeName: A, conditions: [{type: "a b", status: "True"}]}}]
    gates: [{}, {status: {conditions: [{type: example.com/a, status: "True"}, {type: example.com/b, status: "False"}]}}]
    evicted: [{}, {status: {phase: Failed, reason: Evicted}}]
    init-running: [{}, {status: {initContainerStatuses: [{<<: &is {image: a, imageID: "", ready: false}, name: setup, restartCount: 0, state: {running: {}}}]}}]
    init-looping:
      - {}
      - status:
          initContainerStatuses:
            - {<<: *is, name: setup, restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}, lastState: &crashed {terminated: {exitCode: 1, finishedAt: "2001-01-01T00:00:00Z"}}}
    init-failed: [{}, {status: {initContainerStatuses: [{<<: *is, name: setup, restartCount: 0, state: {terminated: {exitCode: 2}}}]}}]
    init-killed: [{}, {status: {initContainerStatuses: [{<<: *is, name: setup, restartCount: 0, state: {terminated: {exitCode: 137, signal: 9}}}]}}]
    sidecar-starting:
      - {}
      - status:
          initContainerStatuses:
            - &setup {<<: *is, name: setup, restartCount: 2, state: &done {terminated: {exitCode: 0, reason: Completed}}}
            - {<<: *is, name: proxy, restartCount: 0, state: {waiting: {reason: PodInitializing}}}
    running:
      - {}
      - status:
          phase: Running
          initContainerStatuses: [*setup, {<<: &up {image: a, imageID: "", ready: true, started: true, state: {running: {}}}, name: proxy, restartCount: 1}]
          containerStatuses: [&log {<<: *up, name: log, restartCount: 0}, {<<: *up, name: web, restartCount: 4, lastState: *crashed}]
    sidecar-looping:
      - {}
      - status:
          phase: Running
          conditions: [{type: Initialized, status: "True"}]
          initContainerStatuses: [*setup, {<<: *is, name: proxy, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}}]
          containerStatuses: [*log]
    first-speaks:
      - {}
      - status:
          containerStatuses:
            - {<<: *is, name: log, restartCount: 0, state: {waiting: {reason: ErrImagePull}}}
            - &failed {<<: *is, name: web, restartCount: 0, state: {terminated: {exitCode: 1, reason: Error}}}
    half-done: [{}, {status: {containerStatuses: [*log, &web-done {<<: *is, name: web, restartCount: 0, state: *done}]}}]
    half-done-ready: [{}, {status: {conditions: [{type: Ready, status: "True"}], containerStatuses: [*log, *web-done]}}]
    done-and-failed: [{}, {status: {phase: Failed, containerStatuses: [{<<: *is, name: log, restartCount: 0, state: *done}, *failed]}}]
    revived: [{spec: {restartPolicy: Never}}, {status: {containerStatuses: [*failed]}}, &revive {status: {containerStatuses: [{<<: *up, name: web, restartCount: 1}]}}]
    retried: [{spec: {restartPolicy: OnFailure}}, {status: {containerStatuses: [*failed]}}, *revive]
