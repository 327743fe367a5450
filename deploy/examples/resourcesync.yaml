# Keeps the ConfigMap demo-copy equal to the ConfigMap demo-source.
apiVersion: v1
kind: ConfigMap
metadata:
  name: demo-source
  namespace: default
data:
  message: hello
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: ResourceSync
metadata:
  name: demo
  namespace: default
spec:
  source:
    resourceRef: {apiVersion: v1, kind: ConfigMap, name: demo-source}
  target:
    resourceRef: {apiVersion: v1, kind: ConfigMap, name: demo-copy}
