{{/*
Names and labels. A template can only return text, so maps and lists are returned as JSON.

A dry run is given the values of the autoscaler that it runs beside, the incumbent. Whatever in them names or selects
the incumbent is left out here.
*/}}

{{/* The name of a release that acts, which is also the default name of the Secrets and ConfigMaps that it reads. */}}
{{- define "plimsoll.liveName" -}}
{{- $base := .Values.nameOverride | default .Chart.Name -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name $base) (contains $base .Release.Name) -}}
{{ .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* A dry run takes no override: the Service's name is Prometheus's job, which alerts often match by a pattern. */}}
{{- define "plimsoll.name" -}}
{{- if .Values.dryRun -}}
  {{- $name := ternary .Release.Name (print .Release.Name "-plimsoll") (contains "plimsoll" .Release.Name) -}}
  {{ $name | trunc 55 | trimSuffix "-" }}-dry-run
{{- else -}}
  {{ include "plimsoll.liveName" . }}
{{- end -}}
{{- end }}

{{- define "plimsoll.container" }}plimsoll{{ end }}

{{- define "plimsoll.chart" }}{{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}{{ end }}

{{- define "plimsoll.account" -}}
{{- $account := .Values.rbac.serviceAccount -}}
{{- if and .Values.dryRun .Values.rbac.create -}}
  {{ include "plimsoll.name" . }}
{{- else -}}
  {{ $account.name | default (ternary (include "plimsoll.name" .) "default" $account.create) }}
{{- end -}}
{{- end }}

{{/* The two labels that mark this release's objects. A selector from an earlier chart may fix their values. */}}
{{- define "plimsoll.identity" -}}
{{- $labels := dict "app.kubernetes.io/name" "plimsoll" "app.kubernetes.io/instance" .Release.Name -}}
{{- if .Values.dryRun -}}
  {{- $_ := set $labels "app.kubernetes.io/name" "plimsoll-dry-run" -}}
{{- else -}}
  {{- range $key, $value := (.Values.deployment).selector -}}
    {{- if hasKey $labels $key }}{{ $_ := set $labels $key $value }}{{ end -}}
  {{- end -}}
{{- end -}}
{{ toYaml $labels }}
{{- end }}

{{/* Takes the root and maps of labels, of which the first wins, and adds the labels that every object has. */}}
{{- define "plimsoll.labelsWith" -}}
{{- $root := first . -}}
{{- $values := $root.Values -}}
{{- $budget := ($values.podDisruptionBudget | default dict).selector | default dict -}}
{{- $selected := dict -}}
{{- range list ($values.deployment).selector $values.service.selector $budget $budget.matchLabels -}}
  {{- $selected = merge $selected (. | default dict) -}}
{{- end -}}
{{- range $budget.matchExpressions }}{{ $_ := set $selected .key "" }}{{ end -}}
{{- $labels := include "plimsoll.identity" $root | fromYaml -}}
{{- range append (rest .) $values.additionalLabels -}}
  {{- range $key, $value := . -}}
    {{- $text := include "plimsoll.text" $value -}}
    {{- $marksIncumbent := or (hasKey $selected $key) (contains "cluster-autoscaler" $text) -}}
    {{- if not (or (hasKey $labels $key) (and $values.dryRun $marksIncumbent)) }}{{ $_ := set $labels $key $text }}{{ end -}}
  {{- end -}}
{{- end -}}
{{ toYaml $labels }}
{{- end }}

{{- define "plimsoll.labels" }}{{ include "plimsoll.labelsWith" (list .) }}{{ end }}

{{/*
Takes the root, the key of a selector, and its labels, and gives the labels to select by. An empty selector would match
every pod in the namespace, and one that spells out Cluster Autoscaler's name would match none of ours.
*/}}
{{- define "plimsoll.selector" -}}
{{- $root := index . 0 -}}
{{- $path := index . 1 -}}
{{- $given := index . 2 -}}
{{- $own := include "plimsoll.identity" $root | fromYaml -}}
{{- if or $root.Values.dryRun (not $given) }}{{ $given = $own }}{{ end -}}
{{- range $key, $value := $own -}}
  {{- if and (hasKey $given $key) (ne (get $given $key) $value) -}}
    {{- fail (printf "%s has %s=%s, but Plimsoll's pods have %s; remove the selector, or use that" $path $key (get $given $key) $value) -}}
  {{- end -}}
{{- end -}}
{{ toJson $given }}
{{- end }}

{{/* Takes the root, and fields that replace or add to an object's usual metadata. Empty ones are passed over. */}}
{{- define "plimsoll.metadata" -}}
{{- $root := first . -}}
{{- $metadata := dict "name" (include "plimsoll.name" $root) "namespace" $root.Release.Namespace -}}
{{- $labels := include "plimsoll.labels" $root | fromYaml -}}
{{- range $key, $value := (last .).labels }}{{ $_ := set $labels $key (include "plimsoll.text" $value) }}{{ end -}}
{{- range $field, $value := last . }}{{ if $value }}{{ $_ := set $metadata $field $value }}{{ end }}{{ end -}}
{{ set $metadata "labels" $labels | toJson }}
{{- end }}

{{/* A scalar as text. By way of JSON, so that a large number is not written with an exponent. */}}
{{- define "plimsoll.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end -}}
{{- end }}

{{/*
Takes the root and a value that is a template, and expands it. It may call the named templates of Cluster Autoscaler's
chart. They are renamed rather than defined, since a definition would replace that chart's own under a shared parent.
*/}}
{{- define "plimsoll.expand" -}}
{{- $text := ternary (last .) (toYaml (last .)) (kindIs "string" (last .)) -}}
{{- $names := dict "fullname" "name" "name" "container" "chart" "chart" "labels" "labels" "instance-name" "identity" "serviceAccountName" "account" -}}
{{- range $theirs, $ours := $names -}}
  {{- $text = regexReplaceAll (printf `\b(include|template)\s+"cluster-autoscaler\.%s"` $theirs) $text (printf `$1 "plimsoll.%s"` $ours) -}}
{{- end -}}
{{ tpl $text (first .) }}
{{- end }}

{{/* Takes the root and annotations whose keys and values are templates. */}}
{{- define "plimsoll.expandAnnotations" -}}
{{- $root := first . -}}
{{- $expanded := dict -}}
{{- range $key, $value := last . -}}
  {{- $_ := set $expanded (include "plimsoll.expand" (list $root $key)) (include "plimsoll.expand" (list $root (include "plimsoll.text" $value))) -}}
{{- end -}}
{{ toJson $expanded }}
{{- end }}

{{/* Not empty if the values are a copy of Cluster Autoscaler's whole file: nobody writes this default by hand. */}}
{{- define "plimsoll.isWholeFile" }}{{ if .Values.magnumCABundlePath }}true{{ end }}{{ end }}

{{/* Takes a role's rules, and keeps the verbs that change nothing. OpenShift admits a pod by "use". */}}
{{- define "plimsoll.readOnly" -}}
{{- $rules := list -}}
{{- range $rule := . -}}
  {{- $verbs := list -}}
  {{- range $rule.verbs -}}
    {{- if eq . "*" }}{{ $verbs = concat $verbs (list "get" "list" "watch") }}{{ end -}}
    {{- if has . (list "get" "list" "watch" "use") }}{{ $verbs = append $verbs . }}{{ end -}}
  {{- end -}}
  {{- if $verbs }}{{ $rules = append $rules (set (deepCopy $rule) "verbs" (uniq $verbs)) }}{{ end -}}
{{- end -}}
{{ toJson $rules }}
{{- end }}
