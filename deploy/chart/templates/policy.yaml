{{- /* The default policy, with the parts that depend on the configuration replaced. */}}
{{- $parts := .Files.Get "generated/parts.yaml" | fromYaml }}
{{- $settings := include "kubetempo.settings" . | fromYaml }}
{{- if $settings.watches }}
{{- $policy := $parts.policy }}
{{- $rules := list }}
{{- range $settings.watches }}
  {{- $resources := list }}
  {{- range .resources }}
    {{- $resources = concat $resources (list . (print . "/status")) }}
  {{- end }}
  {{- $rule := first $policy.spec.matchConstraints.resourceRules | deepCopy }}
  {{- $rules = append $rules (mergeOverwrite $rule (dict "apiGroups" (list .group) "resources" $resources)) }}
{{- end }}
{{- $_ := set $policy.spec.matchConstraints "resourceRules" $rules }}
{{- with $settings.trusted }}
  {{- $untrusted := join "|" . | replace "*" ".*" | replace "?" "." | printf "!request.namespace.matches('^(%s)$')" }}
  {{- $_ := set $policy.spec "matchConditions" (append $policy.spec.matchConditions (dict "name" "untrusted" "expression" $untrusted)) }}
  {{- $_ := set $policy.metadata.annotations "kubetempo.dev/trusted-namespaces" (join "," .) }}
{{- end }}
{{ toYaml $policy }}
---
{{ toYaml $parts.binding }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetempo-replicate
rules:
  {{- include "kubetempo.rules" (dict "entries" $settings.watches "verbs" (list "replicate")) | indent 2 }}
