# The test fills in the serving certificate and its key.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: greetings.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Greeting, plural: greetings}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, required: [word, whom], properties: {word: {type: string}, whom: {type: string}}}
            status: {type: object, properties: {said: {type: string}, by: {type: string}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: greeter}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: greeter, namespace: greeter}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: greeter}
rules:
  - {apiGroups: [example.com], resources: [greetings, greetings/status], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: greeter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: greeter}
subjects: [{kind: ServiceAccount, name: greeter, namespace: greeter}]
---
apiVersion: v1
kind: Secret
metadata: {name: serving, namespace: greeter}
type: kubernetes.io/tls
data: {tls.crt: $CERTIFICATE, tls.key: $KEY}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter, namespace: greeter}
spec:
  replicas: 2
  selector: {matchLabels: {app: greeter}}
  template:
    metadata: {labels: {app: greeter}}
    spec:
      serviceAccountName: greeter
      containers:
        - name: manager
          image: wake.local/operator:1
          readinessProbe: {httpGet: {path: /readyz, port: 8081}}
          volumeMounts: [{name: serving, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}]
      volumes: [{name: serving, secret: {secretName: serving}}]
---
apiVersion: v1
kind: Service
metadata: {name: webhooks, namespace: greeter}
spec: {selector: {app: greeter}, ports: [{port: 443, targetPort: 9443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: greeter}
webhooks:
  - name: default.greetings.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{operations: [CREATE, UPDATE], apiGroups: [example.com], apiVersions: [v1], resources: [greetings]}]
    clientConfig: {caBundle: $CERTIFICATE, service: {namespace: greeter, name: webhooks, path: /mutate-example-com-v1-greeting}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: greeter}
webhooks:
  - name: validate.greetings.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{operations: [CREATE, UPDATE, DELETE], apiGroups: [example.com], apiVersions: [v1], resources: [greetings]}]
    clientConfig: {caBundle: $CERTIFICATE, service: {namespace: greeter, name: webhooks, path: /validate-example-com-v1-greeting}}
