{{- /* The name is fixed, so a dry run reads the incumbent's table. */}}
{{- $table := .Values.expanderPriorities }}
{{- if and $table (not .Values.dryRun) (contains "priority" (include "plimsoll.flag" (list . "expander" ""))) }}
{{- $metadata := dict "name" "cluster-autoscaler-priority-expander" "namespace" (include "plimsoll.stateNamespace" .) }}
apiVersion: v1
kind: ConfigMap
metadata: {{ include "plimsoll.metadata" (list . (set $metadata "annotations" .Values.priorityConfigMapAnnotations)) }}
data:
  {{- /* Helm makes text of every key. Cluster Autoscaler, after a step back, reads only numbers. */}}
  priorities: {{ ternary $table (regexReplaceAll `(?m)^"(-?[0-9]+)":` (toYaml $table) "$1:") (kindIs "string" $table) | toJson }}
{{- end }}
