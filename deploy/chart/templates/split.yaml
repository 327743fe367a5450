{{- if trim .Values.temporal.address }}
{{- range $component := list "watcher" "worker" }}
{{- $metadata := include "kubetempo.metadata" (dict "root" $ "name" (print "kubetempo-" $component)) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- nindent 2 $metadata }}
spec:
  {{- $replicas := (get $.Values $component).replicas }}
  {{- if not (kindIs "invalid" $replicas) }}{{/* null leaves it to an autoscaler */}}
  replicas: {{ $replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "kubetempo.selector" $component | nindent 6 }}
  template:
    {{- include "kubetempo.pod" (dict "root" $ "component" $component) | nindent 4 }}
{{- if $.Values.podDisruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- nindent 2 $metadata }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "kubetempo.selector" $component | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
