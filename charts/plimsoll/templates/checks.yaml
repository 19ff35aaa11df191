{{- /* Refusals that depend on the command line, which values.schema.json cannot see. */ -}}
{{- if and (eq .Values.cloudProvider "aws") (or (include "plimsoll.hasGroups" .) (not (include "plimsoll.isWholeFile" .))) -}}
  {{- fail "cloudProvider is \"aws\", the default of Cluster Autoscaler's chart, and Plimsoll has no such provider; set it to clusterapi, openshift or oci, or to externalgrpc with a server for AWS" -}}
{{- end -}}
{{- $grpc := .Values.externalGrpc | default dict -}}
{{- if eq .Values.cloudProvider "externalgrpc" -}}
  {{- $files := get (include "plimsoll.flags" . | fromJson) "cloud-config" | default list -}}
  {{- if ne (len $files) 1 -}}
    {{- fail "cloudProvider is externalgrpc, which needs one address; set either externalGrpc.address or extraArgs.cloud-config" -}}
  {{- end -}}
  {{- if and $grpc.tlsSecret (not $grpc.address) -}}
    {{- fail "externalGrpc.tlsSecret is set, and externalGrpc.address is not; set it, or name the certificates in your own file" -}}
  {{- end -}}
{{- else if or $grpc.address $grpc.sidecar $grpc.tlsSecret -}}
  {{- fail (printf "externalGrpc is set, and cloudProvider is %q; set it to externalgrpc, or remove externalGrpc" .Values.cloudProvider) -}}
{{- end -}}
{{- if .Values.dryRun -}}
  {{- $value := include "plimsoll.flag" (list . "dry-run" "") -}}
  {{- if has (lower $value) (list "0" "f" "false") -}}
    {{- fail (printf "dryRun is true, and extraArgs or customArgs has --dry-run=%s; remove one" $value) -}}
  {{- end -}}
{{- end -}}
