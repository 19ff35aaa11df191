{{- $rbac := .Values.rbac }}
{{- $account := $rbac.serviceAccount }}
{{- $accountName := include "plimsoll.account" . }}
{{- /* An account that a dry run's values name is the incumbent's. */}}
{{- if ternary (eq $accountName (include "plimsoll.name" .)) $account.create (not (empty .Values.dryRun)) }}
{{- $annotations := include "plimsoll.expandAnnotations" (list . $account.annotations) | fromJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ include "plimsoll.metadata" (list . (dict "name" $accountName "annotations" $annotations)) }}
automountServiceAccountToken: {{ $account.automountServiceAccountToken }}
{{- end }}
{{- if $rbac.create }}
{{- $names := dict "status" (include "plimsoll.flag" (list . "status-config-map-name" "cluster-autoscaler-status")) }}
{{- $_ := set $names "lease" (include "plimsoll.flag" (list . "leader-elect-resource-name" "cluster-autoscaler")) }}
{{- $rules := tpl (.Files.Get "files/rules.yaml") (merge $names .) | fromYaml }}

{{- /* The rules by namespace, with the ClusterRole's under "". */}}
{{- $roles := dict (include "plimsoll.stateNamespace" .) $rules.namespace }}
{{- $scope := ternary "" .Release.Namespace (not (empty $rbac.clusterScoped)) }}
{{- $provider := get $rules (include "plimsoll.flag" (list . "cloud-provider" "")) | default list }}
{{- $features := list }}
{{- range include "plimsoll.features" . | fromJsonArray }}{{ $features = concat $features (get $rules .) }}{{ end }}
{{- $_ := set $roles $scope (concat (get $roles $scope | default list) $rules.workload $provider (uniq $features) ($rbac.additionalRules | default list)) }}
{{- if not (include "plimsoll.isRemote" .) }}
{{- range get (include "plimsoll.flags" . | fromJson) "proportional-namespace" | default list | uniq }}
{{- if not (regexMatch "^[a-z0-9-]+$" .) }}
{{- fail (printf "--proportional-namespace is %q, which is no namespace to put a Role in; write one name, and repeat the flag for more" .) }}
{{- end }}
{{- $_ := set $roles . (concat (get $roles . | default list) $rules.proportional) }}
{{- end }}
{{- end }}

{{- $annotations := include "plimsoll.expandAnnotations" (list . $rbac.annotations) | fromJson }}
{{- range $namespace, $granted := $roles }}
{{- if $.Values.dryRun }}{{ $granted = include "plimsoll.readOnly" $granted | fromJsonArray }}{{ end }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "") }}
{{- $metadata := include "plimsoll.metadata" (list $ (dict "namespace" $namespace "annotations" $annotations)) | fromJson }}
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
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $accountName }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
