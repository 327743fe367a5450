{{/* The pod template of .component: embedded, watcher or worker */}}
{{- define "kubetempo.pod" -}}
{{- $component := .component }}
{{- with .root }}
{{- $embedded := eq $component "embedded" }}
{{- $tls := .Values.temporal.tls }}
{{- $readApiPort := and (ne $component "worker") (include "kubetempo.settings" . | fromYaml).readApiPort }}

{{- /* Each is mounted at /etc/NAME */}}
{{- $files := dict "kubetempo" (dict "configMap" (dict "name" "kubetempo")) }}
{{- with $tls.caSecret.name }}
  {{- $items := list (dict "key" $tls.caSecret.key "path" "ca.crt") }}
  {{- $_ := set $files "temporal-ca" (dict "secret" (dict "secretName" . "items" $items)) }}
{{- end }}
{{- with $tls.clientSecret }}
  {{- $_ := set $files "temporal-client" (dict "secret" (dict "secretName" .)) }}
{{- end }}
{{- with and $readApiPort .Values.readApiTlsSecret }}
  {{- $_ := set $files "read-api" (dict "secret" (dict "secretName" .)) }}
{{- end -}}

metadata:
  labels:
    {{- merge (include "kubetempo.selector" $component | fromYaml) .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- $checksum := dict "kubetempo.dev/config-checksum" (include "kubetempo.config" . | sha256sum) }}
    {{- merge $checksum .Values.podAnnotations | toYaml | nindent 4 }}
spec:
  serviceAccountName: kubetempo
  enableServiceLinks: false  # they could pass for TEMPORAL_* or KUBETEMPO_* settings
  securityContext:
    {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- if $value }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- if not $embedded }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "kubetempo.selector" $component | nindent 10 }}
  {{- end }}
  containers:
    - name: kubetempo
      image: {{ required "No image is published. Build deploy/Dockerfile, push it, and pass --set image=REGISTRY/kubetempo:TAG" .Values.image | trim | quote }}
      imagePullPolicy: {{ .Values.imagePullPolicy }}
      args:
        - {{ ternary "run" $component $embedded }}
        - --config=/etc/kubetempo/config.yaml
        - --admin-addr=:8080
        - {{ print "--log-level=" .Values.logLevel | quote }}
        - {{ print "--log-format=" .Values.logFormat | quote }}
        {{- if $embedded }}
        - --data-dir=/data/temporal
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      env:
        - name: TMPDIR
          value: /tmp
        {{- with include "kubetempo.temporalEnv" .Values.temporal | trim }}
        {{- nindent 8 . }}
        {{- end }}
        {{- if and $readApiPort (not $embedded) }}
        - name: KUBETEMPO_POD
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        {{- end }}
        {{- range .Values.extraEnv }}
        - {{ toJson . }}
        {{- end }}
      ports:
        - {name: admin, containerPort: 8080}
        {{- with $readApiPort }}
        - {name: read-api, containerPort: {{ . }}}
        {{- end }}
      startupProbe:
        httpGet: {path: /live, port: admin}
        periodSeconds: 2
        failureThreshold: 60
      livenessProbe:
        httpGet: {path: /live, port: admin}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /ready, port: admin}
        periodSeconds: 5
        timeoutSeconds: 5
      resources:
        {{- toYaml (get .Values $component).resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $embedded }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- range $name, $_ := $files }}
        - {name: {{ $name }}, mountPath: /etc/{{ $name }}, readOnly: true}
        {{- end }}
        {{- range .Values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - name: tmp
      emptyDir: {sizeLimit: {{ quote .Values.tmpSize }}}
    {{- if $embedded }}
    - name: data
      persistentVolumeClaim: {claimName: {{ .Values.embedded.storage.existingClaim | default "kubetempo" | quote }}}
    {{- end }}
    {{- range $name, $source := $files }}
    - {{ set $source "name" $name | toJson }}
    {{- end }}
    {{- range .Values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
