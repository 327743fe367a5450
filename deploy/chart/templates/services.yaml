apiVersion: v1
kind: Service
metadata:
  {{- include "kubetempo.metadata" (dict "root" . "name" "kubetempo") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: kubetempo
  ports:
    - {name: admin, port: 8080, targetPort: admin}
{{- with (include "kubetempo.settings" . | fromYaml).readApiPort }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kubetempo.metadata" (dict "root" $ "name" "kubetempo-read-api") | nindent 2 }}
spec:
  selector:
    {{- if trim $.Values.temporal.address }}
    {{- include "kubetempo.selector" "watcher" | nindent 4 }}
    kubetempo.dev/active: "true"  # the watcher that holds the Lease labels its own pod
    {{- else }}
    {{- include "kubetempo.selector" "embedded" | nindent 4 }}
    {{- end }}
  ports:
    - {name: read-api, port: {{ . }}, targetPort: read-api}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "kubetempo.metadata" (dict "root" . "name" "kubetempo") | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kubetempo
  endpoints:
    - {port: admin, path: /metrics, interval: {{ quote .Values.serviceMonitor.interval }}}
{{- end }}
