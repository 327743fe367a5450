# The images of this namespace's Deployments, in Postgres for a portal and in Git for an audit.
# It needs the Secret inventory-sinks, with the keys dsn and token, and your repository's address.
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata:
  name: deployment-images
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  attributes:
    - name: image
      path: $.spec.template.spec.containers[0].image
    - name: replicas
      path: $.spec.replicas
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata:
  name: deployments
spec:
  profileRef: deployment-images
---
apiVersion: kollect.dev/v1alpha1
kind: KollectDatabaseSink
metadata:
  name: postgres-inventory-demo
spec:
  type: postgres
  postgres:
    databaseRef: {name: inventory-sinks}
    table: inventory_items
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSnapshotSink
metadata:
  name: git-inventory-demo
spec:
  type: git
  endpoint: https://git.example.com/inventory.git
  secretRef: {name: inventory-sinks}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectInventory
metadata:
  name: team-inventory
spec:
  exportMinInterval: 30s
  databaseSinkRefs:
    - postgres-inventory-demo
  snapshotSinkRefs:
    - name: git-inventory-demo
      exportMinInterval: 1h
