apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups, shortNames: [bk], categories: [storage]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.keep, statusReplicasPath: .status.kept}
      selectableFields: [{jsonPath: .spec.source}]
      additionalPrinterColumns:
        - {name: Keep, type: integer, jsonPath: .spec.keep}
        - {name: Finished, type: date, jsonPath: .status.finished}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, properties: {kept: {type: integer}, finished: {type: string}}}
            spec:
              type: object
              required: [source]
              properties:
                source: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: the source is fixed}]}
                keep: {type: integer, minimum: 1, default: 7, description: How many copies to keep.}
                notes: {type: object, x-kubernetes-preserve-unknown-fields: true}
                targets:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}}}
    - name: v2beta1
      served: true
      storage: false
      deprecated: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {source: {type: string}, copies: {type: integer}}}
