- name: mutating
  base:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    webhooks:
      - {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://hooks.example.com/a"},
         rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things]}]}
  at: webhooks/0
  cases:
    again: {reinvocationPolicy: IfNeeded}
    bad-again: {reinvocationPolicy: Always}
    service: {clientConfig: {url: null, service: {namespace: a, name: b}}}
    bad: {name: a, sideEffects: Some, timeoutSeconds: 0, failurePolicy: x, matchPolicy: x, admissionReviewVersions: null}
    change: [{}, {timeoutSeconds: 5}]
- name: validating
  base: &validating
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks:
      - {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://hooks.example.com/a"},
         rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things]}]}
  at: webhooks/0
  cases:
    no-name: {name: ""}
    short-name: {name: example.com}
    upper-name: {name: A.example.com}
    no-effects: {sideEffects: null}
    empty-effects: {sideEffects: ""}
    unknown-effects: {sideEffects: Unknown}
    dry-effects: {sideEffects: NoneOnDryRun}
    policies: {failurePolicy: Ignore, matchPolicy: Exact, timeoutSeconds: 30}
    bad-policies: {failurePolicy: "", matchPolicy: "", timeoutSeconds: 31}
    selectors: {namespaceSelector: {matchLabels: {"a b": c}}, objectSelector: {matchExpressions: [{key: a, operator: In}, {key: a, operator: In, values: ["a b"]}]}}
    no-rules: {rules: null}
    no-versions: {admissionReviewVersions: []}
    old-version: {admissionReviewVersions: [v9, v1beta1]}
    unknown-versions: {admissionReviewVersions: [v9, v9, V1, ""]}
    no-client: {clientConfig: {url: null}}
    two-clients: {clientConfig: {service: {namespace: a, name: b}}}
    http: {clientConfig: {url: "http://a"}}
    empty-url: {clientConfig: {url: ""}}
    broken-url: {clientConfig: {url: "https://a b/%"}}
    url-query: {clientConfig: {url: "https://u@a/b?c#d"}}
    any-bundle: {clientConfig: {caBundle: YQ==}}
    service: {clientConfig: {url: null, service: {namespace: a, name: b, path: /c/d/, port: 8443}}}
    service-no-name: {clientConfig: {url: null, service: {namespace: a, name: ""}}}
    service-no-namespace: {clientConfig: {url: null, service: {namespace: "", name: b}}}
    bad-service: {clientConfig: {url: null, service: {namespace: a, name: b, path: c//D, port: 0}}}
    conditions: {matchConditions: [{name: example.com/a, expression: "authorizer.group('').resource('pods').check('get').allowed()"}]}
    bad-conditions: {matchConditions: [{name: "", expression: " "}, {name: "a b", expression: "1"}, {name: a, expression: params.a}, {name: a, expression: "a <"}]}
    change: [{}, {failurePolicy: Ignore}]
    change-badly: [{}, {sideEffects: Some}]
- name: configuration
  base: *validating
  cases:
    empty: {webhooks: null}
    same-name: {webhooks: [&hook {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://hooks.example.com/a"}}, *hook]}
    bad-name: {metadata: {name: "A:b"}}
    change-label: [{}, {metadata: {labels: {a: b}}}]
    change-unversioned: [{}, {metadata: {resourceVersion: null}}]
- name: rule
  base: *validating
  at: webhooks/0/rules/0
  cases:
    empty: {operations: null, apiGroups: null, apiVersions: null, resources: null}
    all: {operations: ["*"], apiVersions: ["*"], resources: ["*/*"], scope: Cluster}
    beside-all: {operations: ["*", CREATE], apiGroups: ["*", a], apiVersions: [v1, "*"], resources: ["*/*", a]}
    blanks: {operations: ["", PATCH], apiVersions: [""], resources: [""], scope: ""}
    twice: {operations: [CREATE, CREATE], resources: [a, a, a/b, a/b]}
    subresources: {resources: ["*", a/b, "b/*", "*/c"]}
    covered: {resources: ["a/*", a/b, "*/c", b/c, "a/*"]}
    covered-later: {resources: [a/b, "a/*", b/c, "*/c"]}
    all-then-one: {resources: ["*", a]}
    one-then-all: {resources: [a, "*"]}
- name: policy
  base: &policy
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec:
      matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things]}]}
      validations: [{expression: "true"}]
  at: spec
  cases:
    empty: {matchConstraints: null, validations: null}
    no-rules: {matchConstraints: {resourceRules: null}}
    bad-failure: {failurePolicy: x}
    empty-failure: {failurePolicy: ""}
    exclude: {matchConstraints: {excludeResourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things], resourceNames: [a]}]}}
    bad-match: {matchConstraints: {matchPolicy: x, namespaceSelector: {matchLabels: {"a b": c}}, objectSelector: {matchLabels: {a: "b c"}},
      excludeResourceRules: [{resourceNames: [a, a, a/b, ""]}]}}
    params: {paramKind: {apiVersion: example.com/v1, kind: Limit}, validations: [{expression: params.a, messageExpression: string(params.b)}]}
    params-typed: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: params.a == 1, messageExpression: string(params.b)}],
      matchConditions: [{name: a, expression: params != null}]}
    params-empty: {paramKind: {}}
    params-bad: {paramKind: {apiVersion: a/b/c, kind: a_b}}
    params-bad-group: {paramKind: {apiVersion: A/v1, kind: A}}
    params-no-version: {paramKind: {apiVersion: a/, kind: A}}
    params-undeclared: {validations: [{expression: params.a == 1}]}
    variables: {variables: [{name: a, expression: "1"}, {name: _b, expression: variables.a + 1}], validations: [{expression: variables._b > 1}]}
    variables-bad: {variables: [{name: "", expression: ""}, {name: a-b, expression: variables.c}, {name: namespace, expression: "1"}, {name: c, expression: "1 +"}]}
    variables-twice: {variables: [{name: a, expression: "1"}, {name: a, expression: "2"}]}
    variables-in-condition: {variables: [{name: a, expression: "true"}], matchConditions: [{name: a, expression: variables.a}]}
    conditions-bad: {matchConditions: [{name: a, expression: "1"}, {name: a, expression: ""}]}
    audit: {validations: null, auditAnnotations: [{key: a, valueExpression: "'b'"}, {key: b, valueExpression: "null"}]}
    audit-bad: {auditAnnotations: [{key: "", valueExpression: ""}, {key: a/b, valueExpression: "1"}, {key: c, valueExpression: "'c'"}, {key: c, valueExpression: "c"}]}
    change: [{}, {failurePolicy: Ignore}]
    change-badly: [{}, {validations: [{expression: "1 <"}]}]
- name: validation
  base: *policy
  at: spec/validations/0
  cases:
    blank: {expression: " ", message: " ", messageExpression: " "}
    not-boolean: {expression: "'a'", messageExpression: "1"}
    lines: {expression: "true &&\ntrue"}
    message-lines: {message: "a\nb"}
    message-ends-line: {message: "a\n"}
    message-authorizer: {messageExpression: "authorizer.path('/').check('get').reason()"}
    request: {expression: "request.userInfo.username != '' && namespaceObject.metadata.name != '' && quantity('1Gi').isInteger()"}
    request-typo: {expression: "request.user != ''"}
    forbidden: {reason: Forbidden}
    unauthorized: {reason: Unauthorized}
    too-large: {reason: RequestEntityTooLarge}
    bad-reason: {reason: NotFound}
- name: policy-status
  base: *policy
  cases:
    at-creation: {status: {observedGeneration: 3}}
    checked: [{}, {metadata: {labels: {a: b}}, spec: {failurePolicy: Ignore}, status: {typeChecking: {expressionWarnings: [{fieldRef: "spec.validations[0].expression", warning: a}]}}}]
    bad: [{}, {status: {typeChecking: {expressionWarnings: [{fieldRef: "", warning: ""}, {fieldRef: "a[", warning: a}]}}}]
- name: binding
  base: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, spec: {policyName: none, validationActions: [Deny]}}
  at: spec
  cases:
    empty: {policyName: null, validationActions: null}
    bad-name: {policyName: A}
    audit: {validationActions: [Warn, Audit]}
    bad-actions: {validationActions: [Deny, Warn, Deny, x]}
    match: {matchResources: {}}
    match-rules: {matchResources: {resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [things]}]}}
    match-bad: {matchResources: {matchPolicy: "", resourceRules: [{}]}}
    named: {paramRef: {name: a, parameterNotFoundAction: Allow}}
    namespaced: {paramRef: {name: a, namespace: B, parameterNotFoundAction: Deny}}
    selected: {paramRef: {selector: {matchLabels: {a: b}}, namespace: c, parameterNotFoundAction: Deny}}
    no-action: {paramRef: {name: a}}
    neither: {paramRef: {parameterNotFoundAction: x}}
    both: {paramRef: {name: a/b, selector: {matchLabels: {"a b": c}}, parameterNotFoundAction: Deny}}
    change: [{}, {policyName: other}]
