{{- $table := .Values.expanderPriorities }}
{{- if and $table (contains "priority" (get .Values.extraArgs "expander" | toString)) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: {{ .Release.Namespace }}
data:
  priorities: {{ ternary $table (toYaml $table) (kindIs "string" $table) | toJson }}
{{- end }}
