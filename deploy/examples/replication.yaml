# Replicates the Secret registry to every team-* namespace but team-legacy.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: platform}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: team-a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: team-b}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: team-legacy}}
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: platform
  annotations:
    replicator.kuoss.github.io/replicate-to: "team-*,!team-legacy"
stringData:
  token: not-a-real-token
