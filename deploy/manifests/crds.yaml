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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sharekubes.sharekube.dev
spec:
  group: sharekube.dev
  scope: Namespaced
  names:
    kind: ShareKube
    plural: sharekubes
    singular: sharekube
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: 'A preview environment: copies of some objects, which are deleted after a time.'
        properties:
          spec:
            properties:
              targetNamespace:
                description: Where the copies go. It is created if it is missing, and never deleted.
                type: string
              ttl:
                description: How long the copies live, such as 90m, 1h30m or 7d.
                type: string
              resources:
                items:
                  description: An object to copy.
                  properties:
                    kind:
                      description: In any letter case, or as its plural.
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                      description: By default the ShareKube's.
                      nullable: true
                    apiVersion:
                      type: string
                      description: Needed only if two API groups have this kind.
                      nullable: true
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 1000
                type: array
              transformationRules:
                items:
                  properties:
                    kind:
                      type: string
                    removeFields:
                      description: Dotted paths, such as spec.replicas, that copies of this kind go without.
                      items:
                        type: string
                      maxItems: 100
                      type: array
                  required:
                  - kind
                  type: object
                maxItems: 100
                type: array
              targetCluster:
                properties:
                  name:
                    description: What messages call the cluster.
                    type: string
                  kubeconfigSecret:
                    description: A Secret in this namespace, with the key kubeconfig, value or config,
                      or a single key.
                    type: string
                required:
                - name
                - kubeconfigSecret
                type: object
                nullable: true
              accessControl:
                properties:
                  restrict:
                    description: Make Roles and RoleBindings for exactly the kinds that are copied.
                    type: boolean
                  allowedSourceNamespaces:
                    description: Patterns that narrow where this preview reads. They grant nothing.
                    items:
                      type: string
                    type: array
                  allowedTargetNamespaces:
                    description: Patterns that narrow where this preview writes. They grant nothing.
                    items:
                      type: string
                    type: array
                type: object
                nullable: true
              includeDependencies:
                description: Also copy the ConfigMaps, Secrets, ServiceAccount and claims that the workloads
                  refer to.
                type: boolean
              sync:
                enum:
                - Once
                - Continuous
                type: string
                description: Once, the default, leaves a copy alone after it is made. Continuous follows
                  the sources.
            required:
            - targetNamespace
            - ttl
            - resources
            type: object
          status:
            properties:
              phase:
                type: string
                description: Processing, Ready, Partial, Error, Expiring or Expired.
                nullable: true
              creationTime:
                format: date-time
                type: string
                description: When copying began.
                nullable: true
              expirationTime:
                format: date-time
                type: string
                description: creationTime plus ttl.
                nullable: true
              copiedResources:
                items:
                  type: string
                type: array
                description: Each as Kind/sourceNamespace/name.
                nullable: true
              dynamicPermissions:
                items:
                  type: string
                type: array
                description: The Roles that were made, each as namespace/name.
                nullable: true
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
              locations:
                items:
                  description: Where objects of one kind may have been made. It is recorded before any
                    is.
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    namespace:
                      type: string
                    kubeconfigSecret:
                      type: string
                      nullable: true
                  required:
                  - apiVersion
                  - kind
                  - namespace
                  type: object
                type: array
                nullable: true
              dependencies:
                items:
                  description: What a workload referred to when it was copied, each as Kind/namespace/name.
                  properties:
                    workload:
                      type: string
                    required:
                      items:
                        type: string
                      type: array
                    optional:
                      items:
                        type: string
                      type: array
                  required:
                  - workload
                  type: object
                type: array
                nullable: true
            type: object
            nullable: true
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Target
      jsonPath: .spec.targetNamespace
      type: string
    - name: TTL
      jsonPath: .spec.ttl
      type: string
    - name: Phase
      jsonPath: .status.phase
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Expires
      jsonPath: .status.expirationTime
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
  name: kollectprofiles.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectProfile
    plural: kollectprofiles
    singular: kollectprofile
    shortNames:
    - kprof
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Says which values of a kind of object make up an inventory's row.
        properties:
          spec:
            properties:
              targetGVK:
                description: A kind of object.
                properties:
                  group:
                    description: Empty for the core group.
                    type: string
                  version:
                    type: string
                  kind:
                    type: string
                required:
                - version
                - kind
                type: object
              attributes:
                items:
                  properties:
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    path:
                      description: A JSONPath such as $.spec.replicas, cel:EXPRESSION, or helm:release.FIELD.
                      maxLength: 4096
                      type: string
                      x-kubernetes-validations:
                      - message: 'a CEL expression needs the prefix cel:'
                        rule: '!self.matches(''^\\s*object[.\\[]'')'
                    type:
                      type: string
                      description: A note for readers. It converts nothing.
                      nullable: true
                    optional:
                      description: Leave the attribute out if it has no value or cannot be evaluated.
                      type: boolean
                  required:
                  - name
                  - path
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              export:
                properties:
                  mode:
                    default: Attributes
                    description: Resource adds the object itself as an attribute.
                    enum:
                    - Attributes
                    - Resource
                    type: string
                  as:
                    default: resource
                    description: The name of that attribute. By default `resource`.
                    maxLength: 253
                    type: string
                  include:
                    default: SpecAndStatus
                    enum:
                    - MetadataOnly
                    - SpecOnly
                    - StatusOnly
                    - SpecAndStatus
                    - All
                    type: string
                  dedupeIdentity:
                    description: Drop the name, namespace and uid, which the row has already.
                    type: boolean
                  prune:
                    properties:
                      defaults:
                        description: Drop managedFields, resourceVersion, generation and the annotations
                          of kubectl and Argo.
                        type: boolean
                      jsonPointers:
                        items:
                          pattern: ^/([^~]|~[01])*$
                          type: string
                        maxItems: 100
                        type: array
                      jsonPaths:
                        items:
                          type: string
                        maxItems: 100
                        type: array
                      scrubKeys:
                        description: Further keys whose values are redacted.
                        items:
                          type: string
                        maxItems: 100
                        type: array
                      cel:
                        description: Not supported.
                        items:
                          type: string
                        maxItems: 100
                        type: array
                    type: object
                type: object
              metrics:
                description: Not supported.
                items:
                  properties:
                    name:
                      type: string
                    path:
                      type: string
                    labels:
                      items:
                        type: string
                      maxItems: 5
                      type: array
                  required:
                  - name
                  - path
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - targetGVK
            type: object
            x-kubernetes-validations:
            - message: 'export needs mode: Resource, or at least one attribute'
              rule: '!has(self.export) || (has(self.export.mode) && self.export.mode == ''Resource'')
                || (has(self.attributes) && size(self.attributes) > 0)'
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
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
      jsonPath: .spec.targetGVK.kind
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectscopes.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectScope
    plural: kollectscopes
    singular: kollectscope
    shortNames:
    - kscope
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Limits the targets and inventories of its namespace. Of several, the first by name
          counts.
        properties:
          spec:
            description: An empty list does not restrict.
            properties:
              allowedGVKs:
                items:
                  description: A kind of object.
                  properties:
                    group:
                      description: Empty for the core group.
                      type: string
                    version:
                      type: string
                    kind:
                      type: string
                  required:
                  - version
                  - kind
                  type: object
                type: array
              allowedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              deniedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              snapshotSinkRefs:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              databaseSinkRefs:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              eventSinkRefs:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              minExportInterval:
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 30s or 1h30m
                  rule: duration(self) >= duration('0s') && duration(self) <= duration('24h')
                description: A floor for the intervals of this namespace's inventories.
                nullable: true
            type: object
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectclusterscopes.kollect.dev
spec:
  group: kollect.dev
  scope: Cluster
  names:
    kind: KollectClusterScope
    plural: kollectclusterscopes
    singular: kollectclusterscope
    shortNames:
    - kcscope
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Limits the cluster-wide targets and inventories. Of several, the first by name counts.
        properties:
          spec:
            description: An empty list does not restrict.
            properties:
              allowedGVKs:
                items:
                  description: A kind of object.
                  properties:
                    group:
                      description: Empty for the core group.
                      type: string
                    version:
                      type: string
                    kind:
                      type: string
                  required:
                  - version
                  - kind
                  type: object
                type: array
              allowedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              deniedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              snapshotSinkRefs:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              databaseSinkRefs:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              eventSinkRefs:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              minExportInterval:
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 30s or 1h30m
                  rule: duration(self) >= duration('0s') && duration(self) <= duration('24h')
                description: A floor for the intervals of this namespace's inventories.
                nullable: true
              allowedStaticRefNamespaces:
                description: Where the profiles and sinks of cluster-wide targets and inventories may
                  be.
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
            type: object
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectinventories.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectInventory
    plural: kollectinventories
    singular: kollectinventory
    shortNames:
    - kinv
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Exports the rows of all targets in its namespace to sinks.
        properties:
          spec:
            properties:
              snapshotSinkRefs:
                description: KollectSnapshotSinks, each as a name or as {name, exportMinInterval, maxExportBytes}.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 20
                type: array
              databaseSinkRefs:
                description: KollectDatabaseSinks, likewise.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 20
                type: array
              eventSinkRefs:
                description: KollectEventSinks, likewise.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 20
                type: array
              exportMinInterval:
                default: 30s
                description: 'How often an unchanged payload is exported again: 30s by default, never
                  with 0s. A change is exported at once.'
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 30s or 1h30m
                  rule: duration(self) >= duration('0s') && duration(self) <= duration('24h')
              suspend:
                type: boolean
              maxExportBytes:
                format: int64
                type: integer
                minimum: 1
                nullable: true
              httpEndpoint:
                properties:
                  enabled:
                    description: Serve this inventory through the read API, if the controller's configuration
                      has that on.
                    type: boolean
                  port:
                    type: integer
                    description: 'Not supported: one port serves every inventory.'
                    maximum: 65535
                    minimum: 1
                    nullable: true
                type: object
            type: object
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
              itemCount:
                format: int64
                type: integer
                nullable: true
              lastExportTime:
                format: date-time
                type: string
                nullable: true
              sinkExports:
                items:
                  properties:
                    name:
                      description: FAMILY/NAME, such as database/warehouse.
                      type: string
                    namespace:
                      type: string
                      nullable: true
                    started:
                      type: boolean
                      description: The sink may hold rows. It is recorded before the first export.
                      nullable: true
                    lastExportTime:
                      format: date-time
                      type: string
                      nullable: true
                    lastChecksum:
                      type: string
                      nullable: true
                    lastGeneration:
                      format: int64
                      type: integer
                      nullable: true
                    lastSinkVersion:
                      type: string
                      description: Tells whether the sink or its Secrets have been edited since.
                      nullable: true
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
                            format: int64
                            type: integer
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
                  required:
                  - name
                  type: object
                type: array
                nullable: true
              exportedBy:
                type: string
                description: kubetempo, once it has taken over.
                nullable: true
            type: object
            nullable: true
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Items
      jsonPath: .status.itemCount
      type: integer
    - name: Ready
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      type: string
    - name: Synced
      jsonPath: .status.conditions[?(@.type=="Synced")].status
      type: string
    - name: Reason
      jsonPath: .status.conditions[?(@.type=="Synced")].reason
      type: string
    - name: Exported
      jsonPath: .status.lastExportTime
      type: date
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.conditions[?(@.type=="Synced")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectclusterinventories.kollect.dev
spec:
  group: kollect.dev
  scope: Cluster
  names:
    kind: KollectClusterInventory
    plural: kollectclusterinventories
    singular: kollectclusterinventory
    shortNames:
    - kcinv
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Exports the rows of KollectClusterTargets in many namespaces to sinks.
        properties:
          spec:
            properties:
              snapshotSinkRefs:
                description: KollectSnapshotSinks, each as a name or as {name, exportMinInterval, maxExportBytes}.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 20
                type: array
              databaseSinkRefs:
                description: KollectDatabaseSinks, likewise.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 20
                type: array
              eventSinkRefs:
                description: KollectEventSinks, likewise.
                items:
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 20
                type: array
              exportMinInterval:
                default: 30s
                description: 'How often an unchanged payload is exported again: 30s by default, never
                  with 0s. A change is exported at once.'
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 30s or 1h30m
                  rule: duration(self) >= duration('0s') && duration(self) <= duration('24h')
              suspend:
                type: boolean
              namespaceSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 100
                    type: array
                type: object
                x-kubernetes-validations:
                - message: must select by at least one label
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
              namespaces:
                description: If there are any, a namespace must be listed as well as selected.
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              targetRefs:
                description: KollectClusterTargets. Without any, those that targetSelector selects.
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              targetSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 100
                    type: array
                type: object
                nullable: true
              profileRef:
                properties:
                  name:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                  namespace:
                    type: string
                    nullable: true
                required:
                - name
                type: object
                description: Only checked against the KollectClusterScope.
                nullable: true
              sinkNamespace:
                default: kollect-system
                description: Where the sinks are, unless a ref names a namespace. By default kollect-system.
                maxLength: 253
                pattern: ^[^/\s]+$
                type: string
              dedupe:
                default: keepAll
                description: byResourceUID keeps one row of an object that several targets collect.
                enum:
                - keepAll
                - byResourceUID
                type: string
            required:
            - namespaceSelector
            type: object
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
              itemCount:
                format: int64
                type: integer
                nullable: true
              lastExportTime:
                format: date-time
                type: string
                nullable: true
              sinkExports:
                items:
                  properties:
                    name:
                      description: FAMILY/NAME, such as database/warehouse.
                      type: string
                    namespace:
                      type: string
                      nullable: true
                    started:
                      type: boolean
                      description: The sink may hold rows. It is recorded before the first export.
                      nullable: true
                    lastExportTime:
                      format: date-time
                      type: string
                      nullable: true
                    lastChecksum:
                      type: string
                      nullable: true
                    lastGeneration:
                      format: int64
                      type: integer
                      nullable: true
                    lastSinkVersion:
                      type: string
                      description: Tells whether the sink or its Secrets have been edited since.
                      nullable: true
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
                            format: int64
                            type: integer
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
                  required:
                  - name
                  type: object
                type: array
                nullable: true
              exportedBy:
                type: string
                description: kubetempo, once it has taken over.
                nullable: true
              targetCount:
                type: integer
                nullable: true
              namespaceShardCount:
                type: integer
                nullable: true
              namespaceShards:
                items:
                  properties:
                    namespace:
                      type: string
                    itemCount:
                      format: int64
                      type: integer
                    targetCount:
                      type: integer
                    checksum:
                      type: string
                  required:
                  - namespace
                  type: object
                type: array
                description: The first 100.
                nullable: true
            type: object
            nullable: true
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Items
      jsonPath: .status.itemCount
      type: integer
    - name: Ready
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      type: string
    - name: Synced
      jsonPath: .status.conditions[?(@.type=="Synced")].status
      type: string
    - name: Reason
      jsonPath: .status.conditions[?(@.type=="Synced")].reason
      type: string
    - name: Exported
      jsonPath: .status.lastExportTime
      type: date
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.conditions[?(@.type=="Synced")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollecttargets.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectTarget
    plural: kollecttargets
    singular: kollecttarget
    shortNames:
    - ktgt
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Collects objects into the inventories of its namespace.
        properties:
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
              collectedCount:
                format: int64
                type: integer
                nullable: true
              collectedCountUpdatedAt:
                format: date-time
                type: string
                nullable: true
              matchedNamespaces:
                items:
                  type: string
                type: array
                description: The first 100 that the spec selects.
                nullable: true
              effectiveNamespaces:
                items:
                  type: string
                type: array
                description: The first 100 of those that may be read.
                nullable: true
              ungrantedNamespaces:
                items:
                  type: string
                type: array
                description: The first 100 of those that have not agreed to be read.
                nullable: true
              activeResourceRules:
                type: integer
                nullable: true
              extractionFailures:
                type: integer
                nullable: true
              lastExtractionError:
                type: string
                nullable: true
            type: object
            nullable: true
          spec:
            properties:
              includedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              excludedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              namespaceExcludeSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 100
                    type: array
                type: object
                nullable: true
              resourceRules:
                description: If there are any, an object must pass one, and names and labelSelector do
                  not count.
                items:
                  description: An object passes if all that the rule says holds.
                  properties:
                    matchLabels:
                      additionalProperties:
                        type: string
                      type: object
                    matchExpressions:
                      items:
                        properties:
                          key:
                            type: string
                          operator:
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            type: string
                          values:
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        type: object
                      maxItems: 100
                      type: array
                    gvk:
                      description: A kind of object.
                      properties:
                        group:
                          description: Empty for the core group.
                          type: string
                        version:
                          type: string
                        kind:
                          type: string
                      required:
                      - version
                      - kind
                      type: object
                    namespaceSelector:
                      properties:
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          maxItems: 100
                          type: array
                      type: object
                      nullable: true
                    matchPolicy:
                      description: CEL on `object`, without a prefix.
                      maxLength: 4096
                      type: string
                  required:
                  - gvk
                  type: object
                maxItems: 64
                type: array
              suspend:
                description: Takes the target's rows out of its inventories.
                type: boolean
              profileRef:
                description: A KollectProfile in this namespace.
                maxLength: 253
                pattern: ^[^/\s]+$
                type: string
              namespaceSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 100
                    type: array
                type: object
                nullable: true
              labelSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 100
                    type: array
                type: object
                nullable: true
              names:
                items:
                  type: string
                maxItems: 10000
                type: array
              watchMode:
                default: All
                description: OptIn collects only what is marked kollect.dev/watch=enabled, or is in such
                  a namespace.
                enum:
                - All
                - OptIn
                type: string
            required:
            - profileRef
            type: object
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Collected
      jsonPath: .status.collectedCount
      type: integer
    - name: Updated
      jsonPath: .status.collectedCountUpdatedAt
      type: date
    - name: Ready
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      type: string
    - name: Reason
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectclustertargets.kollect.dev
spec:
  group: kollect.dev
  scope: Cluster
  names:
    kind: KollectClusterTarget
    plural: kollectclustertargets
    singular: kollectclustertarget
    shortNames:
    - kctgt
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Acts as a KollectTarget in each namespace that it selects, for that namespace's objects.
        properties:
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
              collectedCount:
                format: int64
                type: integer
                nullable: true
              collectedCountUpdatedAt:
                format: date-time
                type: string
                nullable: true
              matchedNamespaces:
                items:
                  type: string
                type: array
                description: The first 100 that the spec selects.
                nullable: true
              effectiveNamespaces:
                items:
                  type: string
                type: array
                description: The first 100 of those that may be read.
                nullable: true
              ungrantedNamespaces:
                items:
                  type: string
                type: array
                description: The first 100 of those that have not agreed to be read.
                nullable: true
              activeResourceRules:
                type: integer
                nullable: true
              extractionFailures:
                type: integer
                nullable: true
              lastExtractionError:
                type: string
                nullable: true
            type: object
            nullable: true
          spec:
            properties:
              includedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              excludedNamespaces:
                items:
                  maxLength: 253
                  pattern: ^[^/\s]+$
                  type: string
                maxItems: 10000
                type: array
                x-kubernetes-list-type: set
              namespaceExcludeSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 100
                    type: array
                type: object
                nullable: true
              resourceRules:
                description: If there are any, an object must pass one, and names and labelSelector do
                  not count.
                items:
                  description: An object passes if all that the rule says holds.
                  properties:
                    matchLabels:
                      additionalProperties:
                        type: string
                      type: object
                    matchExpressions:
                      items:
                        properties:
                          key:
                            type: string
                          operator:
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            type: string
                          values:
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        type: object
                      maxItems: 100
                      type: array
                    gvk:
                      description: A kind of object.
                      properties:
                        group:
                          description: Empty for the core group.
                          type: string
                        version:
                          type: string
                        kind:
                          type: string
                      required:
                      - version
                      - kind
                      type: object
                    namespaceSelector:
                      properties:
                        matchLabels:
                          additionalProperties:
                            type: string
                          type: object
                        matchExpressions:
                          items:
                            properties:
                              key:
                                type: string
                              operator:
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          maxItems: 100
                          type: array
                      type: object
                      nullable: true
                    matchPolicy:
                      description: CEL on `object`, without a prefix.
                      maxLength: 4096
                      type: string
                  required:
                  - gvk
                  type: object
                maxItems: 64
                type: array
              suspend:
                description: Takes the target's rows out of its inventories.
                type: boolean
              profileRef:
                properties:
                  name:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                  namespace:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                required:
                - name
                - namespace
                type: object
              namespaceSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    maxItems: 100
                    type: array
                type: object
                x-kubernetes-validations:
                - message: must select by at least one label
                  rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions)
                    && size(self.matchExpressions) > 0)
            required:
            - profileRef
            - namespaceSelector
            type: object
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Collected
      jsonPath: .status.collectedCount
      type: integer
    - name: Updated
      jsonPath: .status.collectedCountUpdatedAt
      type: date
    - name: Ready
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      type: string
    - name: Reason
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectsnapshotsinks.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectSnapshotSink
    plural: kollectsnapshotsinks
    singular: kollectsnapshotsink
    shortNames:
    - ksnap
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A Git repository or a bucket that holds inventories as files.
        properties:
          spec:
            properties:
              type:
                enum:
                - git
                - gitlab
                - s3
                - gcs
                type: string
              endpoint:
                type: string
              secretRef:
                properties:
                  name:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                  namespace:
                    type: string
                    nullable: true
                required:
                - name
                type: object
                description: 'Credentials. A Secret of another namespace must allow this one: kubetempo.dev/allow-read.'
                nullable: true
              cluster:
                description: What this cluster is called in the sink.
                type: string
              connectionTest:
                type: boolean
              exportMinInterval:
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 30s or 1h30m
                  rule: duration(self) >= duration('0s') && duration(self) <= duration('24h')
                nullable: true
              pathTemplate:
                type: string
                nullable: true
              provisioning:
                properties:
                  mode:
                    enum:
                    - ensure
                    - existing
                    type: string
                  naming:
                    properties:
                      template:
                        type: string
                        nullable: true
                    type: object
                    nullable: true
                type: object
              options:
                additionalProperties:
                  type: string
                description: Not supported.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: credentials belong in a Secret
                  rule: self.all(k, !k.matches('(?i)passw|token|secret|credential|(api|private)[-_]?key'))
              tls:
                properties:
                  insecureSkipVerify:
                    type: boolean
                  caBundle:
                    type: string
                    description: Base64 of PEM certificates.
                    format: byte
                    nullable: true
                  caSecretRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                    description: A Secret with the key tls.crt, ca.crt or ca.pem.
                    nullable: true
                type: object
                nullable: true
              serialization:
                properties:
                  format:
                    enum:
                    - json
                    - yaml
                    - ndjson
                    - parquet
                    - csv
                    type: string
                    nullable: true
                  compression:
                    enum:
                    - none
                    - gzip
                    - snappy
                    - zstd
                    type: string
                type: object
              layout:
                description: How rows become files in Git.
                properties:
                  mode:
                    default: document
                    enum:
                    - document
                    - perResource
                    - split
                    type: string
                  content:
                    default: item
                    enum:
                    - item
                    - attributes
                    - manifest
                    type: string
                  pathTemplate:
                    type: string
                    nullable: true
                  index:
                    properties:
                      enabled:
                        type: boolean
                        nullable: true
                      pathTemplate:
                        type: string
                        nullable: true
                    type: object
                  filename:
                    properties:
                      groupInPath:
                        enum:
                        - auto
                        - always
                        - never
                        type: string
                      lowercaseKind:
                        type: boolean
                      maxSegmentLength:
                        maximum: 255
                        minimum: 1
                        type: integer
                    type: object
                type: object
                nullable: true
              git:
                properties:
                  branch:
                    type: string
                    description: 'By default that of the endpoint''s #branch=NAME, or main.'
                    nullable: true
                  pushPolicy:
                    enum:
                    - Commit
                    - ForcePush
                    type: string
                  auth:
                    properties:
                      type:
                        enum:
                        - token
                        - ssh
                        type: string
                        nullable: true
                      secretRef:
                        properties:
                          name:
                            maxLength: 253
                            pattern: ^[^/\s]+$
                            type: string
                          namespace:
                            type: string
                            nullable: true
                        required:
                        - name
                        type: object
                        nullable: true
                    type: object
                  commitMessage:
                    type: string
                    nullable: true
                  commitBody:
                    type: string
                    nullable: true
                  commitTrailers:
                    items:
                      type: string
                    maxItems: 100
                    type: array
                  author:
                    properties:
                      name:
                        type: string
                      email:
                        type: string
                    type: object
                  cloneDepth:
                    minimum: 1
                    type: integer
                  prune:
                    type: boolean
                  engine:
                    enum:
                    - go-git
                    - cli
                    type: string
                    nullable: true
                  forceBasicAuth:
                    type: boolean
                type: object
              gitlab:
                properties:
                  mergeRequest:
                    properties:
                      mode:
                        description: merge_request is not supported.
                        enum:
                        - direct
                        - merge_request
                        type: string
                      targetBranch:
                        type: string
                        nullable: true
                      branchPrefix:
                        type: string
                        nullable: true
                      titleTemplate:
                        type: string
                        nullable: true
                      autoMerge:
                        type: boolean
                    type: object
                type: object
              objectStore:
                properties:
                  format:
                    description: parquet is not supported.
                    enum:
                    - json
                    - parquet
                    type: string
                  hotAttributes:
                    items:
                      type: string
                    type: array
                type: object
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: spec.git is for git or gitlab
              rule: '!has(self.git) || self.type in [''git'', ''gitlab'']'
            - message: spec.gitlab is for gitlab
              rule: '!has(self.gitlab) || self.type in [''gitlab'']'
            - message: spec.objectStore is for s3 or gcs
              rule: '!has(self.objectStore) || self.type in [''s3'', ''gcs'']'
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
            type: object
            nullable: true
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Type
      jsonPath: .spec.type
      type: string
    - name: Verified
      jsonPath: .status.conditions[?(@.type=="ConnectionVerified")].status
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.conditions[?(@.type=="ConnectionVerified")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectdatabasesinks.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectDatabaseSink
    plural: kollectdatabasesinks
    singular: kollectdatabasesink
    shortNames:
    - kdb
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A table that holds inventories as rows.
        properties:
          spec:
            properties:
              type:
                description: Only postgres is supported.
                enum:
                - postgres
                - bigquery
                - mongodb
                type: string
              endpoint:
                type: string
              secretRef:
                properties:
                  name:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                  namespace:
                    type: string
                    nullable: true
                required:
                - name
                type: object
                description: 'Credentials. A Secret of another namespace must allow this one: kubetempo.dev/allow-read.'
                nullable: true
              cluster:
                description: What this cluster is called in the sink.
                type: string
              connectionTest:
                type: boolean
              exportMinInterval:
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 30s or 1h30m
                  rule: duration(self) >= duration('0s') && duration(self) <= duration('24h')
                nullable: true
              pathTemplate:
                type: string
                nullable: true
              provisioning:
                properties:
                  mode:
                    enum:
                    - ensure
                    - existing
                    type: string
                  naming:
                    properties:
                      template:
                        type: string
                        nullable: true
                    type: object
                    nullable: true
                type: object
              options:
                additionalProperties:
                  type: string
                description: Not supported.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: credentials belong in a Secret
                  rule: self.all(k, !k.matches('(?i)passw|token|secret|credential|(api|private)[-_]?key'))
              tls:
                properties:
                  insecureSkipVerify:
                    type: boolean
                  caBundle:
                    type: string
                    description: Base64 of PEM certificates.
                    format: byte
                    nullable: true
                  caSecretRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                    description: A Secret with the key tls.crt, ca.crt or ca.pem.
                    nullable: true
                type: object
                nullable: true
              serialization:
                properties:
                  format:
                    enum:
                    - json
                    - yaml
                    - ndjson
                    - parquet
                    - csv
                    type: string
                    nullable: true
                  compression:
                    enum:
                    - none
                    - gzip
                    - snappy
                    - zstd
                    type: string
                type: object
              layout:
                description: How rows become files in Git.
                properties:
                  mode:
                    default: document
                    enum:
                    - document
                    - perResource
                    - split
                    type: string
                  content:
                    default: item
                    enum:
                    - item
                    - attributes
                    - manifest
                    type: string
                  pathTemplate:
                    type: string
                    nullable: true
                  index:
                    properties:
                      enabled:
                        type: boolean
                        nullable: true
                      pathTemplate:
                        type: string
                        nullable: true
                    type: object
                  filename:
                    properties:
                      groupInPath:
                        enum:
                        - auto
                        - always
                        - never
                        type: string
                      lowercaseKind:
                        type: boolean
                      maxSegmentLength:
                        maximum: 255
                        minimum: 1
                        type: integer
                    type: object
                type: object
                nullable: true
              postgres:
                properties:
                  databaseRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                    description: A Secret with the key dsn, url, connectionString or DATABASE_URL.
                  table:
                    type: string
                  schema:
                    description: It must exist. By default public.
                    type: string
                required:
                - databaseRef
                - table
                type: object
                nullable: true
              mongodb:
                properties:
                  databaseRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                  database:
                    type: string
                  collection:
                    type: string
                required:
                - databaseRef
                - database
                - collection
                type: object
                nullable: true
              bigquery:
                properties:
                  project:
                    type: string
                  dataset:
                    type: string
                  table:
                    type: string
                  location:
                    type: string
                    nullable: true
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                    nullable: true
                required:
                - project
                - dataset
                - table
                type: object
                nullable: true
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: type postgres, and no other, needs spec.postgres
              rule: (self.type == 'postgres') == has(self.postgres)
            - message: type bigquery, and no other, needs spec.bigquery
              rule: (self.type == 'bigquery') == has(self.bigquery)
            - message: type mongodb, and no other, needs spec.mongodb
              rule: (self.type == 'mongodb') == has(self.mongodb)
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
            type: object
            nullable: true
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Type
      jsonPath: .spec.type
      type: string
    - name: Verified
      jsonPath: .status.conditions[?(@.type=="ConnectionVerified")].status
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.conditions[?(@.type=="ConnectionVerified")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollecteventsinks.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectEventSink
    plural: kollecteventsinks
    singular: kollecteventsink
    shortNames:
    - kevt
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: A topic or a subject that gets inventories as messages.
        properties:
          spec:
            properties:
              type:
                enum:
                - kafka
                - nats
                type: string
              endpoint:
                type: string
              secretRef:
                properties:
                  name:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                  namespace:
                    type: string
                    nullable: true
                required:
                - name
                type: object
                description: 'Credentials. A Secret of another namespace must allow this one: kubetempo.dev/allow-read.'
                nullable: true
              cluster:
                description: What this cluster is called in the sink.
                type: string
              connectionTest:
                type: boolean
              exportMinInterval:
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 0s to 24h, such as 30s or 1h30m
                  rule: duration(self) >= duration('0s') && duration(self) <= duration('24h')
                nullable: true
              pathTemplate:
                type: string
                nullable: true
              provisioning:
                properties:
                  mode:
                    enum:
                    - ensure
                    - existing
                    type: string
                  naming:
                    properties:
                      template:
                        type: string
                        nullable: true
                    type: object
                    nullable: true
                type: object
              options:
                additionalProperties:
                  type: string
                description: Not supported.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: credentials belong in a Secret
                  rule: self.all(k, !k.matches('(?i)passw|token|secret|credential|(api|private)[-_]?key'))
              tls:
                properties:
                  insecureSkipVerify:
                    type: boolean
                  caBundle:
                    type: string
                    description: Base64 of PEM certificates.
                    format: byte
                    nullable: true
                  caSecretRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                    description: A Secret with the key tls.crt, ca.crt or ca.pem.
                    nullable: true
                type: object
                nullable: true
              serialization:
                properties:
                  format:
                    enum:
                    - json
                    - yaml
                    - ndjson
                    - parquet
                    - csv
                    type: string
                    nullable: true
                  compression:
                    enum:
                    - none
                    - gzip
                    - snappy
                    - zstd
                    type: string
                type: object
              layout:
                description: How rows become files in Git.
                properties:
                  mode:
                    default: document
                    enum:
                    - document
                    - perResource
                    - split
                    type: string
                  content:
                    default: item
                    enum:
                    - item
                    - attributes
                    - manifest
                    type: string
                  pathTemplate:
                    type: string
                    nullable: true
                  index:
                    properties:
                      enabled:
                        type: boolean
                        nullable: true
                      pathTemplate:
                        type: string
                        nullable: true
                    type: object
                  filename:
                    properties:
                      groupInPath:
                        enum:
                        - auto
                        - always
                        - never
                        type: string
                      lowercaseKind:
                        type: boolean
                      maxSegmentLength:
                        maximum: 255
                        minimum: 1
                        type: integer
                    type: object
                type: object
                nullable: true
              kafka:
                properties:
                  brokers:
                    description: Each as HOST:PORT.
                    items:
                      type: string
                    maxItems: 100
                    minItems: 1
                    type: array
                  topic:
                    type: string
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                    nullable: true
                required:
                - brokers
                - topic
                type: object
                nullable: true
              nats:
                properties:
                  url:
                    type: string
                    description: By default spec.endpoint.
                    nullable: true
                  subject:
                    type: string
                  stream:
                    type: string
                    description: By default kollect_events.
                    nullable: true
                  secretRef:
                    properties:
                      name:
                        maxLength: 253
                        pattern: ^[^/\s]+$
                        type: string
                      namespace:
                        type: string
                        nullable: true
                    required:
                    - name
                    type: object
                    nullable: true
                required:
                - subject
                type: object
                nullable: true
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: type kafka, and no other, needs spec.kafka
              rule: (self.type == 'kafka') == has(self.kafka)
            - message: type nats, and no other, needs spec.nats
              rule: (self.type == 'nats') == has(self.nats)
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
            type: object
            nullable: true
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Type
      jsonPath: .spec.type
      type: string
    - name: Verified
      jsonPath: .status.conditions[?(@.type=="ConnectionVerified")].status
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
    - name: Message
      jsonPath: .status.conditions[?(@.type=="ConnectionVerified")].message
      type: string
      priority: 1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kollectconnectiontests.kollect.dev
spec:
  group: kollect.dev
  scope: Namespaced
  names:
    kind: KollectConnectionTest
    plural: kollectconnectiontests
    singular: kollectconnectiontest
    shortNames:
    - kconntest
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Tries a sink once.
        properties:
          spec:
            properties:
              sinkRef:
                properties:
                  snapshotSinkRef:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                    nullable: true
                  databaseSinkRef:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                    nullable: true
                  eventSinkRef:
                    maxLength: 253
                    pattern: ^[^/\s]+$
                    type: string
                    nullable: true
                type: object
                x-kubernetes-validations:
                - message: name exactly one sink
                  rule: '[has(self.snapshotSinkRef), has(self.databaseSinkRef), has(self.eventSinkRef)].exists_one(given,
                    given)'
              profileRef:
                type: string
                description: Has no effect.
                nullable: true
              ownerSink:
                description: Delete the test along with the sink.
                type: boolean
              ttlSecondsAfterFinished:
                default: 300
                description: When the test deletes itself. By default 300.
                maximum: 2147483647
                minimum: 0
                type: integer
            required:
            - sinkRef
            type: object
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
                      format: int64
                      type: integer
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
                format: int64
                type: integer
                nullable: true
              latencyMs:
                format: int64
                type: integer
                nullable: true
              completed:
                type: boolean
                nullable: true
              completedAt:
                format: date-time
                type: string
                nullable: true
            type: object
            nullable: true
        required:
        - spec
        type: object
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Sink
      jsonPath: .spec.sinkRef
      type: string
    - name: Verified
      jsonPath: .status.conditions[?(@.type=="ConnectionVerified")].status
      type: string
    - name: Age
      jsonPath: .metadata.creationTimestamp
      type: date
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubetempo-replication
  annotations:
    kubetempo.dev/trusted-namespaces: ''
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - secrets
      - secrets/status
      - configmaps
      - configmaps/status
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
  matchConditions:
  - name: annotated
    expression: has(object.metadata.annotations) && ('replicator.kuoss.github.io/replicate-to' in object.metadata.annotations
      || 'kubetempo.dev/replicate-to-matching' in object.metadata.annotations)
  variables:
  - name: wasSource
    expression: oldObject != null && (!(oldObject.metadata.?labels[?'replicator.kuoss.github.io/managed'].orValue('')
      == 'true') || object.metadata.?labels[?'replicator.kuoss.github.io/managed'].orValue('') == 'true')
  - name: same
    expression: 'object.metadata.?annotations[?''replicator.kuoss.github.io/replicate-to''].orValue('''')
      == (variables.wasSource ? oldObject.metadata.?annotations[?''replicator.kuoss.github.io/replicate-to''].orValue('''')
      : '''')'
  - name: now
    expression: 'variables.same ? [] : object.metadata.?annotations[?''replicator.kuoss.github.io/replicate-to''].orValue('''').lowerAscii().split('','').map(e,
      e.trim()).filter(e, e != '''')'
  - name: before
    expression: 'variables.same ? [] : (variables.wasSource ? oldObject.metadata.?annotations[?''replicator.kuoss.github.io/replicate-to''].orValue('''')
      : '''').lowerAscii().split('','').map(e, e.trim()).filter(e, e != '''')'
  - name: lifted
    expression: 'variables.before.filter(e, e.contains(''!'') && !(e in variables.now)).map(e, !e.matches(''^!
      *[-a-z0-9*?]+$'') ? '''' : ''^'' + e.substring(1).trim().replace(''*'', ''.*'').replace(''?'', ''.'')
      + ''$'')'
  - name: added
    expression: variables.now.filter(e, !e.startsWith('!') && e != request.namespace && (!(e in variables.before)
      || variables.lifted.exists(x, e.matches(x))))
  - name: selector
    expression: object.metadata.?annotations[?'kubetempo.dev/replicate-to-matching'].orValue('').trim()
  - name: open
    expression: 'variables.added.exists(e, e.contains(''*'') || e.contains(''?'')) || (variables.selector
      != '''' && variables.selector != (variables.wasSource ? oldObject.metadata.?annotations[?''kubetempo.dev/replicate-to-matching''].orValue('''')
      : '''').trim()) || (size(variables.lifted) > 0 && (variables.selector != '''' || variables.now.exists(e,
      !e.startsWith(''!'') && !e.matches(''^[-a-z0-9]+$''))))'
  - name: widens
    expression: variables.open || size(variables.added) > 0
  - name: everywhere
    expression: authorizer.group(request.resource.group).resource(request.resource.resource).check('create').allowed()
  validations:
  - expression: '!request.userInfo.username.startsWith(''system:serviceaccount:'') || !variables.widens
      || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(request.namespace).check(''replicate'').allowed()'
    messageExpression: '''a service account may be acting for someone else, so it needs the verb '' +
      ''replicate. Grant it with: kubectl -n '' + request.namespace + '' create rolebinding replicate-''
      + request.userInfo.username.split('':'')[3] + '' --clusterrole=kubetempo-replicate --user='' + request.userInfo.username'
    reason: Forbidden
  - expression: (!variables.open && size(variables.added) <= 20) || variables.everywhere
    messageExpression: '''replicating by pattern or selector, dropping an exclusion from one, or adding
      over 20 namespaces at once'' + '' needs the right to create '' + request.resource.resource + ''
      in all namespaces'''
    reason: Forbidden
  - expression: size(variables.added) <= 0 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[0]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[0] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 1 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[1]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[1] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 2 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[2]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[2] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 3 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[3]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[3] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 4 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[4]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[4] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 5 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[5]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[5] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 6 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[6]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[6] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 7 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[7]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[7] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 8 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[8]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[8] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 9 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[9]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[9] + '' needs the right to create '' + request.resource.resource
      + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 10 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[10]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[10] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 11 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[11]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[11] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 12 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[12]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[12] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 13 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[13]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[13] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 14 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[14]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[14] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 15 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[15]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[15] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 16 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[16]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[16] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 17 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[17]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[17] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 18 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[18]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[18] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
  - expression: size(variables.added) <= 19 || variables.everywhere || authorizer.group(request.resource.group).resource(request.resource.resource).namespace(variables.added[19]).check('create').allowed()
    messageExpression: '''replicating to '' + variables.added[19] + '' needs the right to create '' +
      request.resource.resource + '' there'''
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubetempo-replication
spec:
  policyName: kubetempo-replication
  validationActions:
  - Deny
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetempo-replicate
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  - configmaps
  verbs:
  - replicate
