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
