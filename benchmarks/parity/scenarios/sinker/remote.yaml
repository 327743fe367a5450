{apiVersion: v1, kind: Namespace, metadata: {name: edge}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: region, namespace: edge}, data: {name: eu-1, zone: b}}
