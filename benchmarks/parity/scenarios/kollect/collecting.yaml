apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata: {name: deployments, namespace: portal}
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - {name: replicas, path: $.spec.replicas, type: int}
    - {name: images, path: "$.spec.template.spec.containers[*].image", type: list}
    - {name: last, path: "{.spec.template.spec.containers[-1].name}"}
    - {name: sliced, path: "$.spec.template.spec.containers[0:1].image"}
    - {name: union, path: "$.spec.template.spec.containers[0]['name','image']"}
    - {name: filtered, path: "$.spec.template.spec.containers[?(@.name=='proxy')].image"}
    - {name: ports, path: $..containerPort, optional: true}
    - {name: app, path: '$.metadata.labels.app\.kubernetes\.io/name'}
    - {name: owner, path: "{.metadata.annotations['example\\.com/owner']}", optional: true}
    - {name: labels, path: $.metadata.labels, type: map}
    - {name: env, path: "$.spec.template.spec.containers[0].env", optional: true}
    - {name: third, path: "$.spec.template.spec.containers[2].name", optional: true}
    - {name: absent, path: $.spec.nothing.here}
    - {name: count, path: "cel:size(object.spec.template.spec.containers)"}
    - {name: names, path: "cel:object.spec.template.spec.containers.map(c, c.name)"}
    - {name: scaled, path: "cel:object.spec.replicas > 1 ? 'many' : 'one'"}
    - {name: half, path: "cel:double(object.spec.replicas) / 2.0"}
    - {name: proxied, path: "cel:object.spec.template.spec.containers.exists(c, c.image.matches('^proxy:'))"}
    - {name: strategy, path: "cel:object.spec.strategy"}
    - {name: paused, path: "cel:object.spec.paused", optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata: {name: gadgets, namespace: portal}
spec:
  targetGVK: {group: example.com, version: v1, kind: Gadget}
  attributes:
    - {name: "null", path: "cel:null"}
    - {name: year, path: "cel:timestamp(object.spec.since).getFullYear()"}
    - {name: since, path: "cel:timestamp(0) + duration('1.5s')"}
    - {name: wait, path: "cel:duration('90m')"}
    - {name: bytes, path: "cel:bytes(object.metadata.name)"}
    - {name: unsigned, path: "cel:7u"}
  export:
    mode: Resource
    as: gadget
    include: All
    prune:
      jsonPointers: [/spec/words/1, /metadata/creationTimestamp]
      jsonPaths: ["$.spec.empty.list"]
      scrubKeys: [license]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata: {name: releases, namespace: portal}
spec:
  targetGVK: {version: v1, kind: Secret}
  attributes:
    - {name: type, path: $.type}
    - {name: chart, path: "helm:release.chartVersion", optional: true}
    - {name: revision, path: "helm:release.revision", optional: true}
    - {name: status, path: "helm:release.info.status", optional: true}
    - {name: app, path: "helm:release.appVersion", optional: true}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata: {name: apps, namespace: portal}
spec:
  profileRef: deployments
  namespaceSelector: {matchLabels: {team: shop}}
  labelSelector: {matchExpressions: [{key: tier, operator: In, values: [web, batch]}]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata: {name: gadgets, namespace: portal}
spec:
  profileRef: gadgets
  includedNamespaces: [shop, lab, quiet]
  excludedNamespaces: [quiet]
  resourceRules:
    - gvk: {group: example.com, version: v1, kind: Gadget}
      matchLabels: {tier: web}
    - gvk: {group: example.com, version: v1, kind: Gadget}
      namespaceSelector: {matchLabels: {env: dev}}
      matchPolicy: "'a' in object.spec.words"
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata: {name: releases, namespace: portal}
spec: {profileRef: releases, includedNamespaces: [portal], names: [keys, sh.helm.release.v1.cart.v7]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata: {name: services, namespace: gitops}
spec:
  targetGVK: {version: v1, kind: Service}
  export: {mode: Resource, include: All, dedupeIdentity: false}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata: {name: services, namespace: gitops}
spec: {profileRef: services, includedNamespaces: [gitops]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata: {name: images, namespace: lab}
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - {name: image, path: "$.spec.template.spec.containers[0].image"}
    # These differ on purpose, so they go only to Postgres, where values are compared one by one.
    - {name: bare, path: spec.replicas}
    - {name: env, path: "$.spec.template.spec.containers[-1].env"}
    - {name: big, path: "cel:9007199254740993"}
    - {name: zoned, path: "cel:timestamp('2020-01-01T00:00:00+02:00')"}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata: {name: volunteers, namespace: lab}
spec: {profileRef: images, watchMode: OptIn, includedNamespaces: [shop, lab]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata: {name: fleet}
spec: {profileRef: {name: images, namespace: lab}, namespaceSelector: {matchLabels: {env: prod}}}
