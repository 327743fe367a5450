# A preview of the shop, with what its Deployment refers to, for one hour.
apiVersion: v1
kind: Namespace
metadata:
  name: dev
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
  namespace: dev
data:
  GREETING: hello
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: dev
spec:
  replicas: 3
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: nginx
          envFrom:
            - configMapRef: {name: shop-settings}
---
apiVersion: sharekube.dev/v1alpha1
kind: ShareKube
metadata:
  name: shop
  namespace: dev
spec:
  targetNamespace: preview-shop
  ttl: 1h
  includeDependencies: true
  resources:
    - {kind: Deployment, name: shop}
  transformationRules:
    - {kind: Deployment, removeFields: [spec.replicas]}
