{{- if not (trim .Values.temporal.address) }}
# Unlike a Deployment, a StatefulSet never starts a pod while its predecessor may be running.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "kubetempo.metadata" (dict "root" . "name" "kubetempo") | nindent 2 }}
spec:
  replicas: 1
  serviceName: kubetempo
  podManagementPolicy: Parallel  # or a pod that never got ready would block its own repair
  selector:
    matchLabels:
      {{- include "kubetempo.selector" "embedded" | nindent 6 }}
  template:
    {{- include "kubetempo.pod" (dict "root" . "component" "embedded") | nindent 4 }}
{{- if not .Values.embedded.storage.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "kubetempo.metadata" (dict "root" . "name" "kubetempo") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.embedded.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .Values.embedded.storage.size }}
{{- end }}
{{- end }}
