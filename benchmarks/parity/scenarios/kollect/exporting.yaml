# Words between @ are filled in from the environment.
apiVersion: v1
kind: Secret
metadata: {name: sinks, namespace: portal}
stringData:
  dsn: "@DSN@"
  username: x-access-token
  token: "@GIT_TOKEN@"
  accessKeyID: writer
  secretAccessKey: "@S3_KEY@"
---
apiVersion: kollect.dev/v1alpha1
kind: KollectDatabaseSink
metadata: {name: table, namespace: portal}
spec: {type: postgres, cluster: prod, postgres: {databaseRef: {name: sinks}, table: items}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectDatabaseSink
metadata: {name: table, namespace: lab}
spec: {type: postgres, postgres: {databaseRef: {name: sinks, namespace: portal}, table: lab}}
---
# Kollect fails if two exports create one table at once.
apiVersion: kollect.dev/v1alpha1
kind: KollectDatabaseSink
metadata: {name: fleet, namespace: portal}
spec: {type: postgres, postgres: {databaseRef: {name: sinks}, table: fleet}}
---
# Without a layout, Kollect writes a tree here if the gadgets are the first rows to arrive.
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata: {name: document, namespace: portal}
spec: {type: git, endpoint: "@GIT_URL@", secretRef: {name: sinks}, layout: {mode: document}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata: {name: json, namespace: portal}
spec:
  type: git
  endpoint: "@GIT_URL@"
  secretRef: {name: sinks}
  cluster: prod
  pathTemplate: "{cluster}/{namespace}/{name}{extension}"
  serialization: {format: json}
  layout: {mode: document}
  git:
    branch: json
    author: {name: Zoë, email: zoe@example.com}
    commitMessage: "{sink}: {itemCount} of {namespace}/{name} in {cluster}"
    commitBody: "{path} at generation {generation}"
    commitTrailers: ["Checksum: {checksum}", "Exported-At: {exportedAt}"]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata: {name: lines, namespace: portal}
spec:
  type: git
  endpoint: "@GIT_URL@#branch=lines"
  connectionTest: false
  secretRef: {name: sinks}
  serialization: {format: ndjson}
  layout: {mode: document}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata: {name: tree, namespace: portal}
spec:
  type: git
  endpoint: "@GIT_URL@"
  cluster: prod
  git: {branch: tree, auth: {type: token, secretRef: {name: sinks}}}
  layout: {mode: perResource}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata: {name: split, namespace: portal}
spec:
  type: git
  endpoint: "@GIT_URL@"
  git: {branch: split}
  secretRef: {name: sinks}
  serialization: {format: json}
  layout:
    mode: split
    content: attributes
    pathTemplate: "{targetName}/{group}/{kind}/{sourceNamespace}-{sourceName}{extension}"
    filename: {lowercaseKind: false, maxSegmentLength: 20}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata: {name: manifests, namespace: gitops}
spec:
  type: git
  endpoint: "@GIT_URL@"
  git: {branch: manifests}
  secretRef: {name: sinks, namespace: portal}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata: {name: bucket, namespace: portal}
spec: {type: s3, endpoint: "@S3_URL@/prod", secretRef: {name: sinks}, cluster: prod}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectEventSink
metadata: {name: nats, namespace: portal}
spec: {type: nats, cluster: prod, nats: {url: "@NATS_URL@", subject: inventory.portal}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectEventSink
metadata: {name: kafka, namespace: portal}
spec: {type: kafka, cluster: prod, kafka: {brokers: ["@KAFKA_BROKER@"], topic: "@KAFKA_TOPIC@"}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectInventory
metadata: {name: everything, namespace: portal}
spec:
  exportMinInterval: 1h0m0s
  databaseSinkRefs: [{name: table}]
  snapshotSinkRefs:
    [{name: document}, {name: json}, {name: lines}, {name: tree}, {name: split}, {name: bucket}]
  eventSinkRefs: [{name: nats}, {name: kafka}]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectInventory
metadata: {name: manifests, namespace: gitops}
spec: {exportMinInterval: 1h0m0s, snapshotSinkRefs: [{name: manifests}]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectInventory
metadata: {name: volunteers, namespace: lab}
spec: {exportMinInterval: 1h0m0s, databaseSinkRefs: [{name: table}]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterInventory
metadata: {name: fleet}
spec:
  exportMinInterval: 1h0m0s
  namespaceSelector: {matchLabels: {team: shop}}
  sinkNamespace: portal
  databaseSinkRefs: [{name: fleet}]
