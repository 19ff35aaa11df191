{{/* The command line, and what the other objects must know of it. */}}

{{/* The arguments that the values ask for. */}}
{{- define "plimsoll.givenArgs" -}}
{{- $values := .Values -}}
{{- $mode := $values.clusterAPIMode -}}
{{- $namespace := .Release.Namespace -}}
{{- $args := list (print "--cloud-provider=" $values.cloudProvider) -}}
{{- if $values.dryRun -}}
  {{- /* Ahead of the user's arguments, where no "--" and no flag that lacks its value can swallow them. */ -}}
  {{- $args = concat $args (list "--dry-run" "--cluster-autoscaler-metrics=false") -}}
{{- end -}}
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
{{- if ($values.externalGrpc).address -}}
  {{- $args = append $args "--cloud-config=/etc/plimsoll/grpc/cloud-config" -}}
{{- end -}}

{{- range $values.autoscalingGroups -}}
  {{- $args = append $args (printf "--nodes=%d:%d:%s" (int .minSize) (int .maxSize) .name) -}}
{{- end -}}
{{- $pairs := list -}}
{{- range $key := list "clusterName" "namespace" -}}
  {{- with get ($values.autoDiscovery | default dict) $key -}}
    {{- $pairs = append $pairs (print $key "=" (include "plimsoll.expand" (list $ .))) -}}
  {{- end -}}
{{- end -}}
{{- range ($values.autoDiscovery).labels -}}
  {{- range $key, $value := . }}{{ $pairs = append $pairs (print $key "=" (include "plimsoll.text" $value)) }}{{ end -}}
{{- end -}}
{{- if and $pairs (not (has $values.cloudProvider (list "oci" "externalgrpc"))) -}}
  {{- $args = append $args (print "--node-group-auto-discovery=clusterapi:" (join "," $pairs)) -}}
{{- end -}}

{{- range $key, $value := $values.extraArgs -}}
  {{- $flag := print "--" (first (splitList "_" $key)) -}}
  {{- $args = append $args (ternary $flag (print $flag "=" (include "plimsoll.text" $value)) (kindIs "invalid" $value)) -}}
{{- end -}}
{{ concat $args ($values.customArgs | default list) | toJson }}
{{- end }}

{{/* The variables whose values are known here. The first two are those that Cluster Autoscaler's chart sets. */}}
{{- define "plimsoll.plainEnv" -}}
{{- $variables := dict "POD_NAMESPACE" .Release.Namespace "SERVICE_ACCOUNT" (include "plimsoll.account" .) -}}
{{- range $name, $value := .Values.extraEnv }}{{ $_ := set $variables $name (include "plimsoll.text" $value) }}{{ end -}}
{{- range list .Values.extraEnvSecrets .Values.extraEnvConfigMaps -}}
  {{- range $name, $_ := . }}{{ $variables = omit $variables $name }}{{ end -}}
{{- end -}}
{{ toJson $variables }}
{{- end }}

{{/*
Each flag's values in order, read as the kubelet and the daemon read them: $(VARIABLE) is expanded, "_" stands for "-",
a value may be the next argument, and "--" ends the flags. A flag with no value has "true".
*/}}
{{- define "plimsoll.flags" -}}
{{- $variables := include "plimsoll.plainEnv" . | fromJson -}}
{{- $flags := dict -}}
{{- $open := "" -}}
{{- range $arg := include "plimsoll.givenArgs" . | fromJsonArray -}}
  {{- if eq $arg "--" }}{{ break }}{{ end -}}
  {{- range $name, $value := $variables }}{{ $arg = replace (printf "$(%s)" $name) $value $arg }}{{ end -}}
  {{- if hasPrefix "--" $arg -}}
    {{- $parts := regexSplit "=" (trimPrefix "--" $arg) 2 -}}
    {{- $name := first $parts | replace "_" "-" -}}
    {{- $open = ternary $name "" (eq (len $parts) 1) -}}
    {{- $_ := set $flags $name (append (get $flags $name | default list) (ternary "true" (last $parts) (ne $open ""))) -}}
  {{- else -}}
    {{- if and $open (not (hasPrefix "-" $arg)) }}{{ $_ := set $flags $open (append (initial (get $flags $open)) $arg) }}{{ end -}}
    {{- $open = "" -}}
  {{- end -}}
{{- end -}}
{{ toJson $flags }}
{{- end }}

{{/* Takes the root, a flag's name and its default, and gives the value that holds. */}}
{{- define "plimsoll.flag" -}}
{{ get (include "plimsoll.flags" (index . 0) | fromJson) (index . 1) | default (list (index . 2)) | last }}
{{- end }}

{{/* Takes the root and the name of a switch that is off by default. Not empty if it is on. */}}
{{- define "plimsoll.isOn" -}}
{{- if not (has (include "plimsoll.flag" (append . "false") | lower) (list "0" "f" "false")) }}true{{ end -}}
{{- end }}

{{/* The optional features that are on, by their names in files/rules.yaml. */}}
{{- define "plimsoll.features" -}}
{{- $features := list -}}
{{- $resolvesBuffers := include "plimsoll.isOn" (list . "capacity-buffer-controller-enabled") -}}
{{- $holdsBuffers := include "plimsoll.isOn" (list . "capacity-buffer-pod-injection-enabled") -}}
{{- if include "plimsoll.isOn" (list . "enable-provisioning-requests") }}{{ $features = append $features "requests" }}{{ end -}}
{{- if or $resolvesBuffers $holdsBuffers }}{{ $features = append $features "buffers" }}{{ end -}}
{{- if $resolvesBuffers }}{{ $features = append $features "buffer-controller" }}{{ end -}}
{{- if include "plimsoll.isOn" (list . "capacity-quotas-enabled") }}{{ $features = append $features "quotas" }}{{ end -}}
{{- if .Values.rbac.podGroups }}{{ $features = append $features "pod-groups" }}{{ end -}}
{{- if or .Values.rbac.patchPods (include "plimsoll.isOn" (list . "surge-before-evict")) }}{{ $features = append $features "surge" }}{{ end -}}
{{- if include "plimsoll.isOn" (list . "steer-pods") }}{{ $features = append $features "steer" }}{{ end -}}
{{ toJson $features }}
{{- end }}

{{/* Not empty if there are groups to manage. */}}
{{- define "plimsoll.hasGroups" -}}
{{- $flags := include "plimsoll.flags" . | fromJson -}}
{{- $findsItsOwn := has (get $flags "cloud-provider" | last) (list "openshift" "externalgrpc") -}}
{{- if or $flags.nodes (get $flags "node-group-auto-discovery") $findsItsOwn }}true{{ end -}}
{{- end }}

{{/* The text of externalgrpc's file. Empty if the chart makes none. */}}
{{- define "plimsoll.grpcConfig" -}}
{{- $grpc := .Values.externalGrpc | default dict -}}
{{- if $grpc.address -}}
  {{- $keys := dict "address" $grpc.address "grpc_timeout" $grpc.timeout -}}
  {{- if $grpc.tlsSecret }}{{ $_ := set $keys "cacert" "/etc/plimsoll/grpc-tls/ca.crt" }}{{ end -}}
  {{- if and $grpc.tlsSecret $grpc.mutualTls -}}
    {{- $keys = merge $keys (dict "cert" "/etc/plimsoll/grpc-tls/tls.crt" "key" "/etc/plimsoll/grpc-tls/tls.key") -}}
  {{- end -}}
{{ toYaml $keys }}
{{- end -}}
{{- end }}

{{/* Not empty if the workload cluster is reached by a kubeconfig, so that nothing in this one can serve it. */}}
{{- define "plimsoll.isRemote" }}{{ include "plimsoll.flag" (list . "kubeconfig" "") }}{{ end }}

{{/* Where in this cluster the Lease and the ConfigMaps go. */}}
{{- define "plimsoll.stateNamespace" -}}
{{- $namespace := include "plimsoll.flag" (list . "namespace" "") -}}
{{- if or (include "plimsoll.isRemote" .) (contains "$(" $namespace) }}{{ .Release.Namespace }}{{ else }}{{ $namespace }}{{ end -}}
{{- end }}

{{/* Where the daemon listens: host, port, and the port that was asked for. */}}
{{- define "plimsoll.listener" -}}
{{- $address := include "plimsoll.flag" (list . "address" ":8085") -}}
{{- $asked := regexFind ":[0-9]{1,5}$" $address | trimPrefix ":" | atoi -}}
{{- $host := regexReplaceAll ":[0-9]*$" $address "" -}}
{{- /* On the host's network the incumbent has that port. */ -}}
{{- $port := ternary (add1 $asked) $asked (not (empty (and .Values.dryRun .Values.hostNetwork))) -}}
{{- if or (eq $asked 0) (gt $port 65535) -}}
  {{- fail (printf "--address is %q, which gives the probes no port; write HOST:PORT or :PORT, such as :8085" $address) -}}
{{- end -}}
{{- $isLoopback := regexMatch `^(localhost|127\.[0-9.]+|\[?::1\]?)$` $host -}}
{{- if and $isLoopback (not .Values.hostNetwork) -}}
  {{- fail (printf "--address is %q, which the probes cannot reach; write :%d, or set hostNetwork" $address $asked) -}}
{{- end -}}
{{ dict "host" $host "isLoopback" $isLoopback "port" (toString $port) "asked" (toString $asked) | toJson }}
{{- end }}

{{/* Takes the root and annotations, and keeps the one that tells Prometheus the port true. */}}
{{- define "plimsoll.scrapeAnnotations" -}}
{{- $listener := include "plimsoll.listener" (first .) | fromJson -}}
{{- $annotations := last . | default dict | deepCopy -}}
{{- if eq (get $annotations "prometheus.io/port" | toString) $listener.asked -}}
  {{- $_ := set $annotations "prometheus.io/port" $listener.port -}}
{{- end -}}
{{ toJson $annotations }}
{{- end }}

{{- define "plimsoll.args" -}}
{{- $args := include "plimsoll.givenArgs" . | fromJsonArray -}}
{{- $listener := include "plimsoll.listener" . | fromJson -}}
{{- if ne $listener.port $listener.asked -}}
  {{- $args = append $args (printf "--address=%s:%s" $listener.host $listener.port) -}}
{{- end -}}
{{ toYaml $args }}
{{- end }}
