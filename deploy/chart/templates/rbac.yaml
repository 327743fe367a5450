{{- $parts := .Files.Get "generated/parts.yaml" | fromYaml }}
{{- $settings := include "kubetempo.settings" . | fromYaml }}
{{- $metadata := include "kubetempo.metadata" (dict "root" . "name" "kubetempo") }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" "kubetempo" "namespace" .Release.Namespace) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- nindent 2 $metadata }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetempo
rules:
  {{- toYaml $parts.rules.always | nindent 2 }}
  {{- $copied := concat $settings.watches $settings.syncs $settings.previews }}
  {{- include "kubetempo.rules" (dict "entries" $copied "verbs" $parts.verbs.copy) | indent 2 }}
  {{- include "kubetempo.rules" (dict "entries" $settings.inventories "verbs" $parts.verbs.read) | indent 2 }}
  {{- if $settings.previews }}
  {{- toYaml $parts.rules.previews | nindent 2 }}
  {{- end }}
  {{- if $settings.readApiPort }}
  {{- toYaml $parts.rules.readApi | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubetempo
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubetempo}
subjects: {{ toJson $subjects }}
{{- if trim .Values.temporal.address }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- nindent 2 $metadata }}
rules:
  {{- toYaml $parts.rules.lease | nindent 2 }}
  {{- if $settings.readApiPort }}
  - {apiGroups: [""], resources: [pods], verbs: [patch]}  # to label the active watcher
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- nindent 2 $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubetempo}
subjects: {{ toJson $subjects }}
{{- end }}
{{- if .Values.aggregateRoles }}
{{- range ternary $parts.tenantRoles $parts.tenantRolesWithReadApi (empty $settings.readApiPort) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
