{{- $metadata := include "plimsoll.metadata" . }}
{{- if .Values.service.create }}
apiVersion: v1
kind: Service
metadata: {{- $metadata | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  selector: {{- include "plimsoll.labels" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.servicePort }}, targetPort: http}
{{- end }}
{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ merge (dict "namespace" .namespace "labels" .selector) (fromYaml $metadata) | toJson }}
spec:
  selector:
    matchLabels: {{- include "plimsoll.labels" $ | nindent 6 }}
  namespaceSelector:
    matchNames: [{{ $.Release.Namespace }}]
  endpoints:
    - {port: http, path: /metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $groups := ($.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- if .rules }}{{ $groups = append $groups (dict "name" "additional" "rules" .rules) }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ merge (dict "namespace" .namespace "labels" .additionalLabels) (fromYaml $metadata) | toJson }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict "labels" (dict "grafana_dashboard" "1")) (fromYaml $metadata) | toJson }}
data:
  plimsoll.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
