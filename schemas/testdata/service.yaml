# Allocation is not among the rules, so every Service here names its own address, family and node ports.
- name: service
  base: &service
    apiVersion: v1
    kind: Service
    spec: {clusterIP: 10.96.7.7, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, selector: {app: web}, ports: [{port: 80}]}
  cases:
    numeric-name: {metadata: {name: 1web}}
    ranges-annotation: {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24}}}
    topology-annotations: {metadata: {annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Disabled}}}
    status-on-create: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
    status-of-cluster-ip: [{}, {status: {loadBalancer: {ingress: [{hostname: a}]}}}]
- name: cluster-ip
  base: *service
  at: spec
  cases:
    no-ports: {ports: null}
    no-selector: {selector: null}
    selector: {selector: {"a b": "c d"}}
    type: {type: Headless}
    empty-port: {ports: [{}]}
    port-range: {ports: [{port: 65536, targetPort: 80}]}
    target-range: {ports: [{port: 80, targetPort: 65536}]}
    target-empty: {ports: [{port: 80, targetPort: ""}]}
    target-name: {ports: [{port: 80, targetPort: a-very-long-port-name}]}
    port-names: {ports: [{port: 80, name: HTTP}, {port: 81, name: a}, {port: 82, name: a}]}
    unnamed-ports: {ports: [{port: 80}, {port: 81}]}
    two-protocols: {ports: [{name: a, port: 53}, {name: a-very-long-port-name, port: 53, protocol: UDP, appProtocol: kubernetes.io/h2c}]}
    app-protocol: {ports: [{port: 80, appProtocol: "a b"}]}
    address: {clusterIP: none}
    addresses-alone: {clusterIP: null, clusterIPs: [10.96.7.7]}
    addresses-differ: {clusterIPs: [10.96.7.8]}
    family: {ipFamilies: [IPv5]}
    family-policy: {ipFamilyPolicy: Dual}
    prefer-dual: {ipFamilyPolicy: PreferDualStack}
    headless: {clusterIP: None, ports: null}
    headless-and-more: {clusterIP: None, clusterIPs: [None, 10.96.7.7]}
    affinity: {sessionAffinity: Cookie}
    affinity-default: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {}}}
    affinity-zero: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}}
    affinity-long: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 86401}}}
    affinity-unused: {sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}}
    external-ips: {externalIPs: [192.0.2.2, 192.0.2.1]}
    bad-external-ips: {externalIPs: [a, 0.0.0.0, 127.0.0.1, 169.254.1.1, 224.0.0.1]}
    external-policy: {externalTrafficPolicy: Local}
    internal-policy: {internalTrafficPolicy: Node}
    distribution: {trafficDistribution: PreferSameNode}
    bad-distribution: {trafficDistribution: Near}
    stray-name: {externalName: Any_Name}
    balancer-fields: {loadBalancerClass: a, loadBalancerSourceRanges: [192.0.2.0/24], allocateLoadBalancerNodePorts: true, healthCheckNodePort: 30999, loadBalancerIP: a}
    change-omit: [{}, {clusterIP: null, clusterIPs: null, ipFamilies: null, ipFamilyPolicy: null}]
    change-address: [{}, {clusterIP: 10.96.7.8}]
    change-addresses: [{}, {clusterIPs: [10.96.7.8]}]
    change-from-headless: [{clusterIP: None}, {clusterIP: 10.96.7.7}]
    change-headless-omit: [{clusterIP: None}, {clusterIP: null}]
    change-headless-to-node-port: [{clusterIP: None}, {type: NodePort, ports: [{port: 80, nodePort: 30080}]}]
    change-to-node-port: [{}, {type: NodePort, ports: [{port: 80, nodePort: 30080}]}]
    change-to-external-name: [{}, {type: ExternalName, externalName: a.example}]
    change-to-external-name-cleared: [{}, {type: ExternalName, externalName: a.example, clusterIP: null}]
    change-drop-external-ips: [{externalIPs: [192.0.2.1]}, {externalIPs: null}]
    change-drop-affinity: [{sessionAffinity: ClientIP}, {sessionAffinity: None}]
- name: node-port
  base:
    apiVersion: v1
    kind: Service
    spec:
      {type: NodePort, clusterIP: 10.96.7.7, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, selector: {app: web}, ports: [{name: a, port: 80, nodePort: 30080}]}
  at: spec
  cases:
    headless: {clusterIP: None}
    shared: {ports: [{name: a, port: 53, nodePort: 30053}, {name: b, port: 53, nodePort: 30053, protocol: UDP}]}
    local: {externalTrafficPolicy: Local}
    policy: {externalTrafficPolicy: Node}
    change-omit: [{}, {ports: [{name: a, port: 81}]}]
    change-number: [{}, {ports: [{name: a, port: 80, nodePort: 30081}]}]
    change-to-cluster-ip: [{externalTrafficPolicy: Local}, {type: ClusterIP}]
    change-to-cluster-ip-new-port: [{}, {type: ClusterIP, ports: [{name: a, port: 80, nodePort: 30081}]}]
    change-to-external-name: [{}, {type: ExternalName, externalName: a.example}]
    change-to-balancer: [{}, {type: LoadBalancer}]
- name: balancer
  base:
    apiVersion: v1
    kind: Service
    spec: {type: LoadBalancer, clusterIP: 10.96.7.7, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, ports: [{port: 80, nodePort: 30080}]}
  cases:
    no-node-ports: {spec: {allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}
    kubelet-port: {spec: {ports: [{port: 10250, nodePort: 30080}]}}
    ranges: {spec: {loadBalancerSourceRanges: [" 192.0.2.0/24 "]}}
    bad-ranges: {spec: {loadBalancerSourceRanges: [192.0.2.1]}}
    bad-ranges-annotation: {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "192.0.2.0/24, a"}}}
    class: {spec: {loadBalancerClass: "a b"}}
    stray-health-check: {spec: {healthCheckNodePort: 30999}}
    change-class: [{}, {spec: {loadBalancerClass: a}}]
    change-health-check: [&local {spec: {externalTrafficPolicy: Local, healthCheckNodePort: 30999}}, {spec: {healthCheckNodePort: 30998}}]
    change-omit-health-check: [*local, {spec: {healthCheckNodePort: null}}]
    change-policy: [*local, {spec: {externalTrafficPolicy: Cluster}}]
    change-release-node-ports: [{}, {spec: {allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}]
    change-to-cluster-ip: [{spec: {loadBalancerClass: a}}, {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}, {spec: {type: ClusterIP}}]
    change-to-node-port: [*local, {spec: {type: NodePort}}]
    status: [{spec: {externalIPs: [192.0.2.1]}}, {status: {loadBalancer: {ingress: [{hostname: a.example}, {ip: 192.0.2.9}]}}}]
    status-mistakes: [{}, {status: {loadBalancer: {ingress: [{ip: a}, {hostname: 192.0.2.1}, {hostname: A, ipMode: VIP}, {ip: 192.0.2.1, ipMode: Direct}]}}}]
- name: external-name
  base: {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: db.example.com}}
  at: spec
  cases:
    rooted: {externalName: db.example.com.}
    url: {externalName: "https://db.example.com"}
    ports: {ports: [{port: 80}], selector: {a: b}, internalTrafficPolicy: Local}
    node-port: {ports: [{port: 80, nodePort: 30080}]}
    headless: {clusterIP: None}
    families: {ipFamilies: [IPv4], ipFamilyPolicy: SingleStack}
    change-to-cluster-ip: [{}, {type: ClusterIP, clusterIP: 10.96.7.7, ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, ports: [{port: 80}]}]
- name: slice
  base: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.1]}]}
  cases:
    empty: {ports: null, endpoints: null}
    type: {addressType: IP}
    ipv6: {addressType: IPv6, endpoints: [{addresses: ["2001:db8::1"]}]}
    leading-zeros: {endpoints: [{addresses: [192.0.2.010]}]}
    wrong-family: {addressType: IPv6}
    names: {addressType: FQDN, endpoints: [{addresses: [db.example.com]}]}
    short-name: {addressType: FQDN, endpoints: [{addresses: [db]}]}
    no-address: {endpoints: [{}]}
    bad-addresses: {endpoints: [{addresses: [127.0.0.1, 0.0.0.0, 169.254.1.1, "2001:db8::1", 192.0.2.1/32]}]}
    many: {endpoints: [{addresses: [192.0.2.1, 192.0.2.2]}, {addresses: [192.0.2.3, 192.0.2.4, 192.0.2.5]}], ports: [{name: a}, {}, {name: b, port: 1}, {name: c, port: 2}]}
    endpoint-names: {endpoints: [{addresses: [192.0.2.1], hostname: a.b, nodeName: A}]}
    topology: {endpoints: [{addresses: [192.0.2.1], deprecatedTopology: {a: b}, zone: "a b"}]}
    hints: {endpoints: [{addresses: [192.0.2.1], hints: {forZones: [{name: a}, {name: a}, {name: "a b"}], forNodes: [{name: A}]}}]}
    port-range: {ports: [{port: 70000}]}
    unnamed-ports: {ports: [{port: 80}, {port: 81}]}
    port-mistakes: {ports: [{name: HTTP, protocol: HTTP, appProtocol: "a b"}]}
    change-type: [{endpoints: null}, {addressType: IPv6}]
    change-endpoints: [{}, {endpoints: [{addresses: [192.0.2.2]}]}]
    change-label: [{}, {metadata: {labels: {a: b}}}]
    change-annotation: [{}, {metadata: {annotations: {a: b}}}]
