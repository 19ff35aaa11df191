{{- /* Refusals that depend on the command line, which values.schema.json cannot see. */ -}}
{{- if and (eq .Values.cloudProvider "aws") (or (include "plimsoll.hasGroups" .) (not (include "plimsoll.isWholeFile" .))) -}}
  {{- fail "cloudProvider is \"aws\", the default of Cluster Autoscaler's chart, and Plimsoll has no such provider; set it to clusterapi, openshift or oci" -}}
{{- end -}}
{{- if .Values.dryRun -}}
  {{- $value := include "plimsoll.flag" (list . "dry-run" "") -}}
  {{- if has (lower $value) (list "0" "f" "false") -}}
    {{- fail (printf "dryRun is true, and extraArgs or customArgs has --dry-run=%s; remove one" $value) -}}
  {{- end -}}
{{- end -}}
