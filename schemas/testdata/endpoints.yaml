- name: endpoints
  base:
    apiVersion: v1
    kind: Endpoints
    subsets: [{addresses: [&a {ip: 192.0.2.9}], ports: [{port: 80}]}]
  cases:
    none: {subsets: null}
    with.dot: {}
    Upper: {}
    empty-subset: {subsets: [{ports: [{port: 80}]}]}
    not-ready: {subsets: [{notReadyAddresses: [*a], ports: [{port: 80}]}]}
    no-ports: {subsets: [{addresses: [*a, {ip: 192.0.2.1}]}]}
    many: {subsets: [{addresses: [*a, {ip: "2001:db8::1"}], ports: [{name: b, port: 81, protocol: UDP}, {name: a, port: 80}]}, {addresses: [*a, *a]}]}
    addresses: {subsets: [{addresses: [{}, {ip: a}, {ip: 127.0.0.1}, {ip: 169.254.0.1}, {ip: 0.0.0.0}, {ip: 224.0.0.1}], notReadyAddresses: [{ip: 192.0.2.1, hostname: A, nodeName: A}]}]}
    leading-zero: {subsets: [{addresses: [{ip: 192.0.2.010}]}]}
    ports: {subsets: [{addresses: [*a], ports: [{}, {name: A, port: 65536, protocol: ICMP, appProtocol: "a b"}]}]}
    same-port-name: {subsets: [{addresses: [*a], ports: [{name: a, port: 1}, {name: a, port: 2}]}]}
    change: [{}, {subsets: [{addresses: [{ip: 192.0.2.9, nodeName: b}]}]}]
    change-to-loopback: [{}, {subsets: [{addresses: [{ip: 127.0.0.1}]}]}]
