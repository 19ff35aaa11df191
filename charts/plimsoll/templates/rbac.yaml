{{- $account := .Values.rbac.serviceAccount }}
{{- if $account.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "plimsoll.account" . }}
  namespace: {{ .Release.Namespace }}
  annotations: {{ toJson $account.annotations }}
automountServiceAccountToken: {{ $account.automountServiceAccountToken }}
{{- end }}
{{- if .Values.rbac.create }}
{{- $names := dict "status" (get .Values.extraArgs "status-config-map-name" | default "cluster-autoscaler-status") }}
{{- $_ := set $names "lease" (get .Values.extraArgs "leader-elect-resource-name" | default "cluster-autoscaler") }}
{{- $rules := tpl (.Files.Get "files/rules.yaml") (merge $names .) | fromYaml }}
{{- $wide := concat $rules.workload (get $rules .Values.cloudProvider | default list) .Values.rbac.additionalRules }}
{{- $roles := dict "Role" (concat $rules.namespace $wide) }}
{{- if .Values.rbac.clusterScoped }}{{ $roles = dict "Role" $rules.namespace "ClusterRole" $wide }}{{ end }}
{{- range $kind, $granted := $roles }}
{{- $metadata := include "plimsoll.metadata" $ | fromYaml }}
{{- if eq $kind "ClusterRole" }}{{ $metadata = omit $metadata "namespace" }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules: {{- toYaml $granted | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "plimsoll.account" $ }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- end }}
