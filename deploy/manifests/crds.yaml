apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourcesyncs.sinker.influxdata.io
spec:
  group: sinker.influxdata.io
  scope: Namespaced
  names:
    kind: ResourceSync
    plural: resourcesyncs
    singular: resourcesync
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Keeps a target object equal to a source object, or to fields of it.
        properties:
          spec:
            properties:
              source:
                properties:
                  resourceRef:
                    description: An object, without its namespace.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      name:
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                  cluster:
                    description: Without it, the object is in this cluster and in the ResourceSync's namespace.
                    properties:
                      kubeConfig:
                        properties:
                          secretRef:
                            description: A key of a Secret in the controller's cluster.
                            properties:
                              name:
                                type: string
                              key:
                                type: string
                              namespace:
                                type: string
                                description: By default the ResourceSync's. A Secret elsewhere must allow
                                  this namespace in its annotation sinker.influxdata.io/allowed-namespaces.
                                nullable: true
                            required:
                            - name
                            - key
                            type: object
                        required:
                        - secretRef
                        type: object
                      namespace:
                        type: string
                        description: The object's namespace there. By default that of the kubeconfig's
                          context, or `default`.
                        nullable: true
                    required:
                    - kubeConfig
                    type: object
                    nullable: true
                required:
                - resourceRef
                type: object
                description: The object that is read.
              target:
                properties:
                  resourceRef:
                    description: An object, without its namespace.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      name:
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                  cluster:
                    description: Without it, the object is in this cluster and in the ResourceSync's namespace.
                    properties:
                      kubeConfig:
                        properties:
                          secretRef:
                            description: A key of a Secret in the controller's cluster.
                            properties:
                              name:
                                type: string
                              key:
                                type: string
                              namespace:
                                type: string
                                description: By default the ResourceSync's. A Secret elsewhere must allow
                                  this namespace in its annotation sinker.influxdata.io/allowed-namespaces.
                                nullable: true
                            required:
                            - name
                            - key
                            type: object
                        required:
                        - secretRef
                        type: object
                      namespace:
                        type: string
                        description: The object's namespace there. By default that of the kubeconfig's
                          context, or `default`.
                        nullable: true
                    required:
                    - kubeConfig
                    type: object
                    nullable: true
                required:
                - resourceRef
                type: object
                description: The object that is written.
              mappings:
                description: Applied in order to an empty target. Without any, the whole source is copied.
                items:
                  description: Copies one value. At least one of the two paths is needed.
                  properties:
                    fromFieldPath:
                      type: string
                      description: JSONPath into the source, without the leading `$.`. By default the
                        whole source.
                      nullable: true
                    toFieldPath:
                      type: string
                      description: Dotted path in the target, such as data.key or data['tls.crt']. Without
                        it, the selected value is an object that becomes the target.
                      nullable: true
                  type: object
                  x-kubernetes-validations:
                  - message: a mapping needs fromFieldPath, toFieldPath or both; to copy the whole object,
                      leave mappings out
                    rule: has(self.fromFieldPath) || has(self.toFieldPath)
                maxItems: 256
                type: array
            required:
            - source
            - target
            type: object
            x-kubernetes-validations:
            - message: 'spec is immutable: delete the ResourceSync and create it again'
              rule: self == oldSelf
          status:
            properties:
              conditions:
                items:
                  description: One aspect of an object's state.
                  properties:
                    type:
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    reason:
                      description: The cause in one CamelCase word.
                      type: string
                    message:
                      description: The cause and the fix, for people.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                      nullable: true
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                nullable: true
              observedGeneration:
                type: integer
                format: int64
                nullable: true
              sourceUid:
                type: string
                description: Identifies the source, whichever kubeconfig leads to it.
                nullable: true
              target:
                description: What clean-up must know. It is recorded before the target is written.
                properties:
                  uid:
                    type: string
                    nullable: true
                  origin:
                    enum:
                    - Creating
                    - Created
                    - Adopted
                    type: string
                    description: A target that this sync Created is deleted with it. An Adopted one existed
                      before.
                    nullable: true
                type: object
                nullable: true
            type: object
            nullable: true
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Kind
      jsonPath: .spec.target.resourceRef.kind
      type: string
    - name: Source
      jsonPath: .spec.source.resourceRef.name
      type: string
    - name: Target
      jsonPath: .spec.target.resourceRef.name
      type: string
    - name: Ready
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      type: string
    - name: Reason
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Origin
      jsonPath: .status.target.origin
      type: string
      priority: 1
    - name: Message
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sinkercontainers.sinker.influxdata.io
spec:
  group: sinker.influxdata.io
  scope: Namespaced
  names:
    kind: SinkerContainer
    plural: sinkercontainers
    singular: sinkercontainer
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Holds any structured data, as the source or the target of a ResourceSync.
        properties:
          spec:
            description: Any JSON object.
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
