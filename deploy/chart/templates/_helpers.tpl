{{/* Names are fixed: a cluster has one kubetempo, as it has one set of CRDs and one policy. */}}
{{- define "kubetempo.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  app.kubernetes.io/name: kubetempo
{{- end }}

{{- define "kubetempo.selector" -}}
app.kubernetes.io/name: kubetempo
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/*
The settings that shape the manifests, as the controller will read them: with its defaults, and
with names in lower case. A list of resources becomes a list of {group, resources}.
*/}}
{{- define "kubetempo.settings" -}}
{{- $defaults := (.Files.Get "generated/parts.yaml" | fromYaml).defaults }}
{{- $config := .Values.config | default dict }}
{{- $previews := $config.previews | default dict }}
{{- $inventories := $config.inventories | default dict }}
{{- $given := dict "watches" $config.watches "syncs" $config.syncResources "previews" $previews.resources "inventories" $inventories.resources }}
{{- $settings := dict "trusted" list }}
{{- range $feature, $default := $defaults }}
  {{- $entries := list }}
  {{- range ternary (get $given $feature) $default (kindIs "slice" (get $given $feature)) }}
    {{- $group := .apiVersion | trim | lower | splitList "/" | initial | join "" }}
    {{- $resources := .resources | join "," | nospace | lower | splitList "," }}
    {{- $entries = append $entries (dict "group" $group "resources" $resources) }}
  {{- end }}
  {{- $_ := set $settings $feature $entries }}
{{- end }}
{{- range $config.trustedNamespaces }}
  {{- $_ := set $settings "trusted" (append $settings.trusted (. | trim | lower)) }}
{{- end }}
{{- if kindIs "map" $inventories.readApi }}
  {{- $address := $inventories.readApi.address | default (.Files.Get "generated/parts.yaml" | fromYaml).readApiAddress }}
  {{- $_ := set $settings "readApiPort" ($address | trim | splitList ":" | last) }}
{{- else if .Values.readApiTlsSecret }}
  {{- fail "readApiTlsSecret needs config.inventories.readApi" }}
{{- end }}
{{- toYaml $settings }}
{{- end }}

{{/* RBAC rules that allow .verbs on each of .entries */}}
{{- define "kubetempo.rules" -}}
{{- range .entries }}
- {{ dict "apiGroups" (list .group) "resources" .resources "verbs" $.verbs | toJson }}
{{- end }}
{{- end }}

{{- define "kubetempo.config" -}}
{{- $config := .Values.config | default dict | deepCopy }}
{{- if and .Values.readApiTlsSecret (include "kubetempo.settings" . | fromYaml).readApiPort }}
  {{- $_ := set $config.inventories.readApi "certificateFile" "/etc/read-api/tls.crt" }}
  {{- $_ := set $config.inventories.readApi "keyFile" "/etc/read-api/tls.key" }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{/* What is unset is left out: to Temporal's SDK even an empty API key means TLS. */}}
{{- define "kubetempo.temporalEnv" -}}
{{- $secure := or .tls.enabled .tls.serverName .tls.caSecret.name .tls.clientSecret .apiKeySecret.name }}
{{- if and (or $secure .namespace) (not (trim .address)) }}
  {{- fail "the other temporal.* values need temporal.address" }}
{{- end }}
{{- $variables := dict "ADDRESS" .address "NAMESPACE" .namespace "TLS" (and $secure "true") "TLS_SERVER_NAME" .tls.serverName }}
{{- if .tls.caSecret.name }}
  {{- $_ := set $variables "TLS_SERVER_CA_CERT_PATH" "/etc/temporal-ca/ca.crt" }}
{{- end }}
{{- if .tls.clientSecret }}
  {{- $_ := set $variables "TLS_CLIENT_CERT_PATH" "/etc/temporal-client/tls.crt" }}
  {{- $_ := set $variables "TLS_CLIENT_KEY_PATH" "/etc/temporal-client/tls.key" }}
{{- end }}
{{- range $name, $value := $variables }}
{{- with $value }}
- name: TEMPORAL_{{ $name }}
  value: {{ toString . | trim | quote }}
{{- end }}
{{- end }}
{{- if .apiKeySecret.name }}
- name: TEMPORAL_API_KEY
  valueFrom:
    secretKeyRef: {{ toJson .apiKeySecret }}
{{- end }}
{{- end }}
