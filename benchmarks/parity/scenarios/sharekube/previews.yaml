apiVersion: sharekube.dev/v1alpha1
kind: ShareKube
metadata: {name: everything, namespace: dev}
spec:
  targetNamespace: preview-all
  ttl: 1h30m
  resources:
    - {kind: ConfigMap, name: settings}
    - {kind: ConfigMap, name: frozen, namespace: dev}
    - {kind: ConfigMap, name: regions, namespace: shared}
    - {kind: Secret, name: registry, namespace: shared}
    - {kind: Secret, name: tls}
    - {kind: Deployment, name: web}
    - {kind: Service, name: web}
    - {kind: Service, name: headless}
    - {kind: Service, name: exposed}
    - {kind: Service, name: payments}
    - {kind: Ingress, name: web}
    - {kind: StatefulSet, name: db}
    - {kind: DaemonSet, name: agent}
    - {kind: Job, name: migrate}
    - {kind: CronJob, name: report}
    - {kind: Pod, name: toolbox}
---
apiVersion: sharekube.dev/v1alpha1
kind: ShareKube
metadata: {name: restricted, namespace: dev}
spec:
  targetNamespace: preview-restricted
  ttl: 1.5h
  resources: [{kind: Deployment, name: web}, {kind: ConfigMap, name: settings}]
  accessControl: {restrict: true, allowedSourceNamespaces: [dev], allowedTargetNamespaces: [preview-*]}
---
# Its target exists, and has an object of its own by one of these names.
apiVersion: sharekube.dev/v1alpha1
kind: ShareKube
metadata: {name: staging, namespace: dev}
spec:
  targetNamespace: staging
  ttl: 24h
  resources: [{kind: Secret, name: tls}, {kind: ConfigMap, name: regions, namespace: shared}]
