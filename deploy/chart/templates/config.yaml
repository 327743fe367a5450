apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubetempo.metadata" (dict "root" . "name" "kubetempo") | nindent 2 }}
data:
  config.yaml: |
    {{- include "kubetempo.config" . | nindent 4 }}
