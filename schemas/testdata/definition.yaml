# A definition is named after its group, so each case has a group of its own. None is an update, which would race with the
# controllers inside Kubernetes' API server.
- name: things.a.example
  at: spec
  base:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    spec:
      group: a.example
      scope: Namespaced
      names: {kind: Thing, plural: things}
      versions: [{name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object}}}]
  cases:
    misnamed: {}
    names: {group: a.example-names, names: {singular: item, listKind: Items, shortNames: [th], categories: [all]}}
    bad-names: {group: a.example-bad-names, names: {kind: a b, singular: A, listKind: a b, shortNames: [A], categories: [a.b]}}
    no-kind: {group: a.example-no-kind, names: {kind: null}}
    scope: {group: a.example-scope, scope: Global}
    no-scope: {group: a.example-no-scope, scope: null}
    no-versions: {group: a.example-no-versions, versions: []}
    two-stored: {group: a.example-two-stored, versions: [{name: v1, storage: true, schema: *any}, {name: v1, storage: true, schema: *any}]}
    bad-version: {group: a.example-bad-version, versions: [{name: V1, storage: true, schema: *any}]}
    no-schema: {group: a.example-no-schema, versions: [{name: v1, served: true, storage: true}]}
    preserve: {group: a.example-preserve, preserveUnknownFields: true}
    deprecation: {group: a.example-deprecation, versions: [{name: v1, served: true, storage: true, schema: *any, deprecationWarning: old}]}
    column: {group: a.example-column, versions: [{name: v1, served: true, storage: true, schema: *any, additionalPrinterColumns: [{name: '', type: text, format: x, jsonPath: spec}]}]}
    scale: {group: a.example-scale, versions: [{name: v1, served: true, storage: true, schema: *any, subresources: {scale: {specReplicasPath: .status.a, statusReplicasPath: .spec.a, labelSelectorPath: a}}}]}
    selectable: {group: a.example-selectable, versions: [{name: v1, served: true, storage: true, schema: *any, selectableFields: [{jsonPath: .missing}]}]}
    webhook: {group: a.example-webhook, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}}}}}
    webhook-missing: {group: a.example-webhook-missing, conversion: {strategy: Webhook}}
    webhook-url: {group: a.example-webhook-url, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v9], clientConfig: {url: 'http://a.example?b'}}}}
    webhook-unwanted: {group: a.example-webhook-unwanted, conversion: {strategy: None, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://a.example'}}}}
    strategy: {group: a.example-strategy, conversion: {strategy: Guess}}
    root-type: {group: a.example-root-type, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: string}}}]}
    metadata: {group: a.example-metadata, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {metadata: {type: object, properties: {labels: {type: object}}}}}}}]}
    untyped: {group: a.example-untyped, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {description: a}}}}}]}
    reference: {group: a.example-reference, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: object, $ref: b}}}}}]}
    unique: {group: a.example-unique, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: array, uniqueItems: true, items: {type: string}}}}}}]}
    no-items: {group: a.example-no-items, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: array}}}}}]}
    pattern: {group: a.example-pattern, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: string, pattern: '('}}}}}]}
    default: {group: a.example-default, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: integer, minimum: 1, default: 0}}}}}]}
    default-unknown: {group: a.example-default-unknown, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: object, default: {b: c}}}}}}]}
    list-keys: {group: a.example-list-keys, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [b], items: {type: object, properties: {b: {type: string}}}}}}}}]}
    rule: {group: a.example-rule, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}}}}}]}
    rule-type: {group: a.example-rule-type, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: integer, x-kubernetes-validations: [{rule: self.b}, {rule: self + 1}, {rule: 'true', reason: No reason}]}}}}}]}
    rule-cost: {group: a.example-rule-cost, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: 'self.all(x, self.all(y, x == y))'}]}}}}}]}
    rule-transition: {group: a.example-rule-transition, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: array, maxItems: 2, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}}]}
