# Required. No image is published: build deploy/Dockerfile, push it, and name it here in full.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []  # such as [{name: registry}]

# The configuration file (docs/configuration.md). The RBAC and the admission policy follow from it.
config: {}
logLevel: kubetempo=info,warn
logFormat: json

# A kubernetes.io/tls Secret for the read API, which config.inventories.readApi turns on.
readApiTlsSecret: ""

temporal:
  # HOST:PORT. Without it one pod runs everything, with an embedded Temporal.
  address: ""
  namespace: ""  # one for each cluster. By default `default`
  apiKeySecret: {name: "", key: api-key}
  tls:
    enabled: false  # an API key, or any setting below, turns it on too
    serverName: ""
    caSecret: {name: "", key: ca.crt}  # by default the public authorities
    clientSecret: ""  # a kubernetes.io/tls Secret

# Without temporal.address
embedded:
  resources:
    requests: {cpu: 250m, memory: 768Mi}
    limits: {memory: 2Gi}
  storage:
    size: 5Gi
    className: ""
    existingClaim: ""

# With temporal.address
watcher:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
worker:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
podDisruptionBudget: true

# For every pod
tmpSize: 4Gi  # Git sinks keep their repositories there
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podSecurityContext:  # on OpenShift set the three ids to null
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

installCRDs: true  # they are upgraded with the chart, and never deleted by it
aggregateRoles: true  # adds kubetempo's kinds to the roles view, edit and admin
serviceAccountAnnotations: {}
serviceMonitor:
  enabled: false  # needs the Prometheus Operator
  interval: 30s
  labels: {}
