- name: netpol
  base: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {matchLabels: {app: web}}}}
  cases:
    empty: {spec: null}
    name: {metadata: {name: Bad_Name}}
    dotted: {metadata: {name: a.b}}
    all-pods: {spec: {podSelector: {matchLabels: null}}}
    expressions: {spec: {podSelector: {matchExpressions: [{key: a, operator: In, values: [b, c]}, {key: d, operator: DoesNotExist}]}}}
    bad-selector: {spec: {podSelector: {matchLabels: {"a b": "c d"}, matchExpressions: [{key: a, operator: In}, {key: a, operator: Gt},
      {key: a, operator: Exists, values: [b]}, {key: a, operator: In, values: ["b c"]}]}}}
    types-egress: {spec: {egress: [{}]}}
    types-empty-egress: {spec: {egress: []}}
    types-given: {spec: {policyTypes: [Egress], ingress: [{}]}}
    types-twice: {spec: {policyTypes: [Ingress, Ingress]}}
    types-three: {spec: {policyTypes: [Ingress, Egress, Other]}}
    types-unknown: {spec: {policyTypes: [ingress, ""]}}
    ports: {spec: {ingress: [{ports: [{}, {port: 80}, {port: http}, {protocol: UDP}, {protocol: SCTP, port: 1, endPort: 65535}, {port: 5, endPort: 5}]}],
      egress: [{ports: [{port: 53}]}]}}
    bad-ports: {spec: {ingress: [{ports: [{port: 0}, {port: 65536}, {port: "80"}, {port: Bad_Name}, {protocol: ICMP}, {protocol: ""}, {protocol: tcp}, {port: ""}]}]}}
    bad-ranges: {spec: {egress: [{ports: [{endPort: 5}, {port: http, endPort: 5}, {port: 6, endPort: 5}, {port: 6, endPort: 65536}, {port: 0, endPort: 0}]}]}}
    peers: {spec: {ingress: [{from: [{podSelector: {}}, {namespaceSelector: {}}, {podSelector: {}, namespaceSelector: {matchLabels: {a: b}}}]}, {from: []}]}}
    bad-peers: {spec: {egress: [{to: [{}, {ipBlock: {cidr: 10.0.0.0/8}, podSelector: {}}, {ipBlock: {}, namespaceSelector: {}},
      {podSelector: {matchLabels: {"a b": c}}}, {namespaceSelector: {matchExpressions: [{key: a, operator: NotIn}]}}]}]}}
    blocks: {spec: {ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 10.1.0.0/16, 10.0.0.0/8]}}, {ipBlock: {cidr: "fd00::/8", except: ["fd00::/64"]}}]}]}}
    sloppy-blocks: {spec: {ingress: [{from: [{ipBlock: {cidr: 10.1.2.3/8, except: [010.0.0.1/24]}}, {ipBlock: {cidr: "::ffff:10.0.0.0/104"}}]}]}}
    bad-blocks: {spec: {ingress: [{from: [{ipBlock: {}}, {ipBlock: {cidr: 10.0.0.1}}, {ipBlock: {cidr: 10.0.0.0/33, except: [x]}}]}]}}
    bad-exceptions: {spec: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/16, except: [10.0.0.0/16, 10.0.0.0/8, 11.0.0.0/24, x, "", "fd00::/64", 10.0.0.1]}}]}]}}
    change: [{}, {spec: {podSelector: {matchLabels: {app: db}}, egress: [{ports: [{port: 53}]}]}}]
    change-labels: [{}, {metadata: {labels: {a: b}}}]
    change-bad: [{}, {spec: {ingress: [{from: [{}]}]}}]
