{{- define "plimsoll.name" -}}
{{- $base := .Values.nameOverride | default .Chart.Name -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name $base) (contains $base .Release.Name) -}}
{{ .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "plimsoll.labels" -}}
app.kubernetes.io/name: plimsoll
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "plimsoll.metadata" -}}
name: {{ include "plimsoll.name" . }}
namespace: {{ .Release.Namespace }}
labels: {{- include "plimsoll.labels" . | nindent 2 }}
{{- end }}

{{- define "plimsoll.account" -}}
{{ .Values.rbac.serviceAccount.name | default (ternary (include "plimsoll.name" .) "default" .Values.rbac.serviceAccount.create) }}
{{- end }}

{{/* The command line, as a YAML list. */}}
{{- define "plimsoll.args" -}}
{{- $values := .Values -}}
{{- $mode := $values.clusterAPIMode -}}
{{- $namespace := .Release.Namespace -}}
{{- $args := list (print "--cloud-provider=" $values.cloudProvider) -}}
{{- if eq $mode "kubeconfig-incluster" -}}
  {{- $namespace = $values.clusterAPIConfigMapsNamespace | default "kube-system" -}}
  {{- $args = append $args "--clusterapi-cloud-config-authoritative" -}}
{{- end -}}
{{- $args = append $args (print "--namespace=" $namespace) -}}
{{- if not (hasPrefix "incluster-" $mode) -}}
  {{- $args = append $args (print "--kubeconfig=" $values.clusterAPIWorkloadKubeconfigPath) -}}
{{- end -}}
{{- if has $mode (list "incluster-kubeconfig" "kubeconfig-kubeconfig") -}}
  {{- $args = append $args (print "--cloud-config=" $values.clusterAPICloudConfigPath) -}}
{{- end -}}

{{- range $values.autoscalingGroups -}}
  {{- $args = append $args (printf "--nodes=%d:%d:%s" (int .minSize) (int .maxSize) .name) -}}
{{- end -}}
{{- $pairs := list -}}
{{- range $key := list "clusterName" "namespace" -}}
  {{- with get $values.autoDiscovery $key }}{{ $pairs = append $pairs (print $key "=" (tpl . $)) }}{{ end -}}
{{- end -}}
{{- range $values.autoDiscovery.labels -}}
  {{- range $key, $value := . }}{{ $pairs = append $pairs (printf "%s=%v" $key $value) }}{{ end -}}
{{- end -}}
{{- if and $pairs (ne $values.cloudProvider "oci") -}}
  {{- $args = append $args (print "--node-group-auto-discovery=clusterapi:" (join "," $pairs)) -}}
{{- end -}}

{{- range $key, $value := $values.extraArgs -}}
  {{- $flag := print "--" (first (splitList "_" $key)) -}}
  {{- if kindIs "invalid" $value -}}
    {{- $args = append $args $flag -}}
  {{- else -}}
    {{- /* As JSON, so that a large number is not written with an exponent. */ -}}
    {{- $args = append $args (print $flag "=" (ternary $value (toJson $value) (kindIs "string" $value))) -}}
  {{- end -}}
{{- end -}}
{{ concat $args $values.customArgs | toYaml }}
{{- end }}

{{/* Not empty if there are groups to manage. */}}
{{- define "plimsoll.hasGroups" -}}
{{ regexFind "--nodes\\b|--node-group-auto-discovery|--cloud-provider=openshift" (include "plimsoll.args" .) }}
{{- end }}
