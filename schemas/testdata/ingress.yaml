- name: ingress
  base: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  cases:
    empty: {spec: null}
    name: {metadata: {name: Bad_Name}}
    status: {status: {loadBalancer: {ingress: [{ip: 10.0.0.1}]}}}
    class: {spec: {ingressClassName: other}}
    class-bad: {spec: {ingressClassName: Not_One}}
    class-empty: {spec: {ingressClassName: ""}}
    class-annotation: {metadata: {annotations: {kubernetes.io/ingress.class: a}}}
    class-both: {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: a}}
    class-differs: {metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: b}}
    class-differs-later: [{spec: {ingressClassName: b}}, {metadata: {annotations: {kubernetes.io/ingress.class: a}}}]
    hosts: {spec: {rules: [{host: a.test}, {}, {host: "*.b.test"}, {host: a.test}]}}
    hosts-many: {spec: {rules: [{}, {host: a.test}, {host: b.test}, {host: c.test}, {host: d.test}, {}]}}
    hosts-bad: {spec: {rules: [{host: 10.0.0.1}, {host: "a.test:80"}, {host: "*"}, {host: "a.*.test"}, {host: A.test}, {host: a.test.}, {host: "::1"}]}}
    no-paths: {spec: {rules: [{http: {}}, {host: "*.a.test", http: {paths: []}}]}}
    tls: {spec: {tls: [{hosts: [a.test, "*.b.test", 10.0.0.1], secretName: a.b}, {}]}}
    tls-bad: {spec: {tls: [{hosts: ["", "*", "a b"], secretName: Not_One}]}}
    updated: [{}, {spec: {rules: [{host: a.test}]}}]
    updated-bad: [{}, {spec: {tls: [{secretName: Not_One}]}}]
    labelled: [{}, {metadata: {labels: {a: b}}}]
    addresses: [{}, {status: {loadBalancer: {ingress: [{ip: 10.0.0.2}, {hostname: lb.test}, {ip: 10.0.0.1, hostname: b.test}, {ip: 10.0.0.2}, {}]}}}]
    addresses-ports: [{}, {status: {loadBalancer: {ingress: [{ip: 10.0.0.2, ports: [{port: 0, protocol: Other}]}]}}}]
    addresses-bad: [{}, {status: {loadBalancer: {ingress: [{ip: a}, {hostname: 10.0.0.1}, {hostname: A_b}]}}}]
- name: ingress-path
  base: {apiVersion: networking.k8s.io/v1, kind: Ingress,
    spec: {rules: [{http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
  at: spec/rules/0/http/paths/0
  cases:
    no-type: {pathType: null, backend: {service: null}}
    other-type: {pathType: Regex, backend: {service: null}}
    empty-type: {pathType: ""}
    no-path: {path: null}
    relative: {path: a, pathType: Exact}
    slashes: {path: /a//b}
    dot: {path: /a/./b}
    dots: {path: /a/../b}
    encoded: {path: /a%2fb}
    ends-in-dots: {path: /a/..}
    ends-in-dot: {path: /a/.}
    odd: {path: "/a b/(.*)?"}
    specific: {pathType: ImplementationSpecific, path: /a//../(.*)}
    specific-empty: {pathType: ImplementationSpecific, path: null}
    specific-relative: {pathType: ImplementationSpecific, path: a}
    no-backend: {backend: null}
    both: {backend: {resource: {kind: Bucket, name: a}}}
    resource: {backend: {service: null, resource: {apiGroup: example.com, kind: Bucket, name: a}}}
    resource-empty: {backend: {service: null, resource: {}}}
    resource-bad: {backend: {service: null, resource: {apiGroup: "", kind: a/b, name: ".."}}}
    service-unnamed: {backend: {service: {name: null}}}
    service-dotted: {backend: {service: {name: a.b}}}
    service-digit: {backend: {service: {name: 1a}}}
    port-none: {backend: {service: {port: null}}}
    port-both: {backend: {service: {port: {name: http}}}}
    port-name: {backend: {service: {port: {number: null, name: http}}}}
    port-bad-name: {backend: {service: {port: {number: null, name: "80"}}}}
    port-large: {backend: {service: {port: {number: 65536}}}}
    port-negative: {backend: {service: {port: {number: -1}}}}
- name: ingressclass
  base: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/ingress}}
  cases:
    empty: {spec: null}
    name: {metadata: {name: Bad_Name}}
    default: {metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}
    no-domain: {spec: {controller: ingress}}
    short-domain: {spec: {controller: wake/ingress}}
    bad-path: {spec: {controller: "example.com/a b"}}
    long: {spec: {controller: example.com/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
    changed: [{}, {spec: {controller: example.com/other}}]
    parameters: {spec: {parameters: {apiGroup: example.com, kind: Settings, name: a}}}
    parameters-later: [{}, {spec: {parameters: {kind: ConfigMap, name: a, scope: Namespace, namespace: b}}}]
    parameters-empty: {spec: {parameters: {}}}
    parameters-bad: {spec: {parameters: {apiGroup: A_b, kind: a/b, name: "%", scope: Other}}}
    parameters-no-namespace: {spec: {parameters: {kind: A, name: a, scope: Namespace}}}
    parameters-bad-namespace: {spec: {parameters: {kind: A, name: a, scope: Namespace, namespace: a.b}}}
    parameters-stray-namespace: {spec: {parameters: {kind: A, name: a, namespace: a}}}
