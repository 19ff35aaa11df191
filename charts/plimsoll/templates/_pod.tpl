{{/* The parts of the pod in which a default must give way to what the user has set. */}}

{{/* Cluster Autoscaler's own image, and its tag in a copy of its file, count as not set: they would not run Plimsoll. */}}
{{- define "plimsoll.image" -}}
{{- $repository := .Values.image.repository -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- if regexMatch `^v1\.[1-9][0-9]\.` $tag -}}
  {{- $isTheirs := hasSuffix "/autoscaling/cluster-autoscaler" $repository -}}
  {{- if $isTheirs }}{{ $repository = .Chart.Name }}{{ end -}}
  {{- if or $isTheirs (include "plimsoll.isWholeFile" .) }}{{ $tag = .Chart.AppVersion }}{{ end -}}
{{- end -}}
{{ $repository }}:{{ $tag }}
{{- end }}

{{/* A quantity as a plain number. */}}
{{- define "plimsoll.amount" -}}
{{- $text := include "plimsoll.text" . -}}
{{- $unit := regexFind "[A-Za-z]*$" $text -}}
{{- $units := dict "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{ mulf (trimSuffix $unit $text | float64) (get $units $unit | default 1) }}
{{- end }}

{{/* Helm merges the defaults into the user's resources, and the server refuses a request above its limit. */}}
{{- define "plimsoll.resources" -}}
{{- $resources := .Values.resources | default dict | deepCopy -}}
{{- range $name, $limit := $resources.limits -}}
  {{- $request := get ($resources.requests | default dict) $name | toString -}}
  {{- if and $limit (gt (include "plimsoll.amount" $request | float64) (include "plimsoll.amount" $limit | float64)) -}}
    {{- if eq (toString $limit) "512Mi" -}}
      {{- $_ := unset $resources.limits $name -}}
    {{- else if has $request (list "50m" "100Mi") -}}
      {{- $_ := set $resources.requests $name $limit -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{ toJson $resources }}
{{- end }}

{{/*
The pod's security context and the container's. The kubelet starts no container as root under runAsNonRoot, so that goes
where user 0 is asked for, and covers only our container where the image of an init container or the sidecar may choose the user.
*/}}
{{- define "plimsoll.security" -}}
{{- $pod := .Values.securityContext | default dict | deepCopy -}}
{{- $container := .Values.containerSecurityContext | default dict | deepCopy -}}
{{- $asRoot := has "0" (list (toString $pod.runAsUser) (toString $container.runAsUser)) -}}
{{- $initMayBeRoot := false -}}
{{- range append (.Values.initContainers | default list) (.Values.externalGrpc).sidecar | compact -}}
  {{- if or (eq (toString (.securityContext).runAsUser) "0") (not (or .securityContext $pod.runAsUser)) -}}
    {{- $initMayBeRoot = true -}}
  {{- end -}}
{{- end -}}
{{- if and $pod.runAsNonRoot (or $asRoot $initMayBeRoot) -}}
  {{- $_ := unset $pod "runAsNonRoot" -}}
  {{- if not (or $asRoot (hasKey $container "runAsNonRoot")) }}{{ $_ := set $container "runAsNonRoot" true }}{{ end -}}
{{- end -}}
{{- if $container.privileged }}{{ $_ := unset $container "allowPrivilegeEscalation" }}{{ end -}}
{{ dict "pod" $pod "container" $container | toJson }}
{{- end }}
