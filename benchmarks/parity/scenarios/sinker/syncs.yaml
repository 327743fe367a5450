apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: whole}
spec:
  source: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: settings}}
  target: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: whole}}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: tls}
spec:
  source: {resourceRef: {apiVersion: v1, kind: Secret, name: tls}}
  target: {resourceRef: {apiVersion: v1, kind: Secret, name: tls-copy}}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: workload}
spec:
  source: {resourceRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  target: {resourceRef: {apiVersion: apps/v1, kind: Deployment, name: web-copy}}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: container}
spec:
  source:
    resourceRef: {apiVersion: sinker.influxdata.io/v1alpha1, kind: SinkerContainer, name: values}
  target:
    resourceRef: {apiVersion: sinker.influxdata.io/v1alpha1, kind: SinkerContainer, name: values-copy}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: keys}
spec:
  source: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: settings}}
  target: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: keys}}
  mappings:
    - {fromFieldPath: data.greeting, toFieldPath: data.hello}
    - {fromFieldPath: "data['app.ini']", toFieldPath: data.ini}
    - {fromFieldPath: "data['123']", toFieldPath: data.number}
    - {fromFieldPath: data.missing, toFieldPath: data.missing}
    - {fromFieldPath: binaryData, toFieldPath: binaryData}
    - {fromFieldPath: metadata.name, toFieldPath: metadata.labels.source}
    - {fromFieldPath: "metadata.annotations['example.com/owner']", toFieldPath: metadata.annotations.owner}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: paths}
spec:
  source: {resourceRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  target:
    resourceRef: {apiVersion: sinker.influxdata.io/v1alpha1, kind: SinkerContainer, name: paths}
  mappings:
    - {fromFieldPath: "spec.template.spec.containers[0].image", toFieldPath: spec.first}
    - {fromFieldPath: "spec.template.spec.containers[-1].resources", toFieldPath: spec.last.resources}
    - {fromFieldPath: "spec.template.spec.containers[?(@.name=='proxy')].image", toFieldPath: spec.filtered}
    - {fromFieldPath: "spec.template.spec.containers[0].ports[?@.containerPort > 80]", toFieldPath: spec.secure}
    - {fromFieldPath: "spec.template.spec.containers[1:].name", toFieldPath: spec.sliced}
    - {fromFieldPath: spec..cpu, toFieldPath: spec.found}
    - {fromFieldPath: spec.selector.matchLabels.*, toFieldPath: spec.only}
    - {fromFieldPath: spec.replicas, toFieldPath: spec.replicas}
    - {fromFieldPath: spec.template.metadata.labels, toFieldPath: metadata.labels}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: ambiguous}
spec:
  source: {resourceRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  target: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: ambiguous}}
  mappings:
    - {fromFieldPath: spec..image, toFieldPath: data.image}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: wrap}
spec:
  source: {resourceRef: {apiVersion: v1, kind: Secret, name: registry}}
  target:
    resourceRef: {apiVersion: sinker.influxdata.io/v1alpha1, kind: SinkerContainer, name: wrapped}
  mappings:
    - {toFieldPath: spec}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: unwrap}
spec:
  source:
    resourceRef: {apiVersion: sinker.influxdata.io/v1alpha1, kind: SinkerContainer, name: template}
  target: {resourceRef: {apiVersion: v1, kind: Secret, name: unwrapped}}
  mappings:
    - {fromFieldPath: spec.type, toFieldPath: metadata.annotations.discarded}
    - {fromFieldPath: spec}
    - {fromFieldPath: spec.stringData.username, toFieldPath: metadata.labels.user}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: existing}
spec:
  source: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: settings}}
  target: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: existing}}
  mappings:
    - {fromFieldPath: data.greeting, toFieldPath: data.greeting}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: kept, annotations: {sinker.influxdata.io/disable-target-deletion: "true"}}
spec:
  source: {resourceRef: {apiVersion: v1, kind: Secret, name: registry}}
  target: {resourceRef: {apiVersion: v1, kind: Secret, name: kept}}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: early}
spec:
  source: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: late}}
  target: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: late-copy}}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: push}
spec:
  source: {resourceRef: {apiVersion: v1, kind: Secret, name: tls}}
  target:
    resourceRef: {apiVersion: v1, kind: Secret, name: tls}
    cluster: {namespace: edge, kubeConfig: {secretRef: {name: remote, key: value}}}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: push-kept, annotations: {sinker.influxdata.io/disable-target-deletion: "true"}}
spec:
  source: {resourceRef: {apiVersion: v1, kind: Secret, name: tls}}
  target:
    resourceRef: {apiVersion: v1, kind: Secret, name: ca}
    cluster: {kubeConfig: {secretRef: {namespace: credentials, name: remote, key: value}}}
  mappings:
    - {fromFieldPath: "data['ca.crt']", toFieldPath: data.ca}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: pull}
spec:
  source:
    resourceRef: {apiVersion: v1, kind: ConfigMap, name: region}
    cluster: {namespace: edge, kubeConfig: {secretRef: {name: remote, key: value}}}
  target: {resourceRef: {apiVersion: v1, kind: ConfigMap, name: region}}
  mappings:
    - {fromFieldPath: data.name, toFieldPath: data.region}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata: {name: far}
spec:
  source:
    resourceRef: {apiVersion: v1, kind: ConfigMap, name: region}
    cluster: {namespace: edge, kubeConfig: {secretRef: {name: remote, key: value}}}
  target:
    resourceRef: {apiVersion: v1, kind: ConfigMap, name: region}
    cluster: {kubeConfig: {secretRef: {namespace: credentials, name: remote, key: value}}}
