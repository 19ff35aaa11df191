{{- $dryRun := .Values.dryRun }}
{{- $portName := .Values.service.portName | default "http" }}
{{- with .Values.service }}
{{- if .create }}
{{- $metadata := dict "labels" (include "plimsoll.labelsWith" (list $ .labels) | fromYaml) "annotations" .annotations }}
{{- $fields := list "type" "clusterIP" "externalIPs" "loadBalancerIP" "loadBalancerSourceRanges" }}
{{- if $dryRun }}
{{- /* The addresses, the DNS names in annotations, and the labels that monitors select are the incumbent's. */}}
{{- $fields = list }}
{{- $metadata = dict "annotations" (pick (.annotations | default dict) "prometheus.io/scrape" "prometheus.io/port" "prometheus.io/path") }}
{{- end }}
{{- $_ := set $metadata "annotations" (include "plimsoll.scrapeAnnotations" (list $ $metadata.annotations) | fromJson) }}
apiVersion: v1
kind: Service
metadata: {{ include "plimsoll.metadata" (list $ $metadata) }}
spec:
  {{- range $field := $fields }}
  {{- with get $.Values.service $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  selector: {{ include "plimsoll.selector" (list $ "service.selector" .selector) }}
  ports:
    - {name: {{ quote $portName }}, port: {{ .servicePort }}, targetPort: http}
{{- end }}
{{- end }}
{{- with .Values.serviceMonitor }}
{{- if .enabled }}
{{- $endpoint := dict "port" $portName "path" (.path | default "/metrics") }}
{{- with .interval }}{{ $_ := set $endpoint "interval" . }}{{ end }}
{{- range $field, $steps := pick . "relabelings" "metricRelabelings" }}
{{- if $steps }}
{{- $steps = include "plimsoll.expand" (list $ $steps) | fromYamlArray }}
{{- /* The steps may set the incumbent's job, and our "up" would then stand in for its own. */}}
{{- if $dryRun }}{{ $steps = append $steps (dict "action" "replace" "targetLabel" "job" "replacement" (include "plimsoll.name" $)) }}{{ end }}
{{- $_ := set $endpoint $field $steps }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ include "plimsoll.metadata" (list $ (dict "namespace" .namespace "labels" .selector "annotations" .annotations)) }}
spec:
  selector:
    matchLabels: {{- include "plimsoll.identity" $ | nindent 6 }}
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  endpoints:
    - {{ toJson $endpoint }}
{{- end }}
{{- end }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $groups := list }}
{{- range ($.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- /* Beside a dry run, every series under Cluster Autoscaler's names is the incumbent's, as are pending pods and rules. */}}
{{- $rules := list }}
{{- range .rules }}
{{- if not (and $dryRun (regexMatch "cluster_autoscaler_|unschedulable_pods|proportional" .expr)) }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
{{- if $rules }}{{ $groups = append $groups (set . "rules" $rules) }}{{ end }}
{{- end }}
{{- if and .rules (not $dryRun) }}
{{- $rules := .rules }}
{{- /* Prometheus has the same braces as Helm. The rules are Helm's if they use its objects, or escape a pair of braces. */}}
{{- if regexMatch `\{\{[^}]*(\{\{|\.(Release|Values|Chart|Capabilities)\b|\binclude\s|"(cluster-autoscaler|plimsoll)\.)` (toYaml $rules) }}
{{- $rules = include "plimsoll.expand" (list $ $rules) | fromYamlArray }}
{{- end }}
{{- $groups = append $groups (dict "name" "additional" "rules" $rules) }}
{{- end }}
{{- with $interval := .interval }}{{ range $groups }}{{ $_ := set . "interval" $interval }}{{ end }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ include "plimsoll.metadata" (list $ (dict "namespace" .namespace "labels" .additionalLabels)) }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ include "plimsoll.metadata" (list . (dict "labels" (dict "grafana_dashboard" "1"))) }}
data:
  plimsoll.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
