{{- if include "plimsoll.hasGroups" . }}
{{- $values := .Values }}
{{- $liveName := include "plimsoll.liveName" . }}
{{- $mounts := $values.extraVolumeMounts | default list }}
{{- $volumes := $values.extraVolumes | default list }}
{{- range $volume, $secret := $values.extraVolumeSecrets }}
{{- $mounts = append $mounts (dict "name" $volume "mountPath" $secret.mountPath "readOnly" true) }}
{{- $source := merge (dict "secretName" ($secret.name | default $liveName)) (pick $secret "items") }}
{{- $volumes = append $volumes (dict "name" $volume "secret" $source) }}
{{- end }}
{{- with $values.clusterAPIKubeconfigSecret }}
{{- $path := ternary $values.clusterAPICloudConfigPath $values.clusterAPIWorkloadKubeconfigPath (hasPrefix "incluster-" $values.clusterAPIMode) }}
{{- $mounts = append $mounts (dict "name" "cluster-api-kubeconfig" "mountPath" (dir $path) "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" "cluster-api-kubeconfig" "secret" (dict "secretName" (include "plimsoll.expand" (list $ .)))) }}
{{- end }}
{{- $grpc := $values.externalGrpc | default dict }}
{{- $annotations := $values.podAnnotations | default dict | deepCopy }}
{{- with include "plimsoll.grpcConfig" . }}
{{- $mounts = append $mounts (dict "name" "grpc-config" "mountPath" "/etc/plimsoll/grpc" "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" "grpc-config" "configMap" (dict "name" (print (include "plimsoll.name" $) "-grpc"))) }}
{{- /* The file is read at the start, so a change must replace the pod. */}}
{{- $_ := set $annotations "checksum/grpc-config" (sha256sum .) }}
{{- end }}
{{- with $grpc.tlsSecret }}
{{- $mounts = append $mounts (dict "name" "grpc-tls" "mountPath" "/etc/plimsoll/grpc-tls" "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" "grpc-tls" "secret" (dict "secretName" .)) }}
{{- end }}
{{- $selector := include "plimsoll.selector" (list . "deployment.selector" ($values.deployment).selector) }}
{{- $listener := include "plimsoll.listener" . | fromJson }}
{{- $probe := dict "path" "/health-check" "port" "http" }}
{{- if $listener.isLoopback }}{{ $_ := set $probe "host" (trimAll "[]" $listener.host) }}{{ end }}
{{- $security := include "plimsoll.security" . | fromJson }}
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "plimsoll.metadata" (list . (dict "annotations" ($values.deployment).annotations)) }}
spec:
  {{- /* A dry run takes no Lease, so a second replica would only repeat the first. */}}
  replicas: {{ ternary (min 1 $values.replicaCount) $values.replicaCount (not (empty $values.dryRun)) }}
  revisionHistoryLimit: {{ toJson $values.revisionHistoryLimit }}
  {{- with $values.updateStrategy }}
  strategy: {{ toJson . }}
  {{- end }}
  selector:
    matchLabels: {{ $selector }}
  template:
    metadata:
      labels: {{- include "plimsoll.labelsWith" (list . (fromJson $selector) $values.podLabels) | nindent 8 }}
      annotations: {{ include "plimsoll.scrapeAnnotations" (list . $annotations) }}
    spec:
      serviceAccountName: {{ include "plimsoll.account" . }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "hostNetwork" "dnsPolicy" "dnsConfig" "initContainers" }}
      {{- with get $values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext: {{ toJson $security.pod }}
      imagePullSecrets:
        {{- range $values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      volumes: {{ toJson $volumes }}
      containers:
        - name: {{ include "plimsoll.container" . }}
          image: {{ include "plimsoll.image" . | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          command: [/cluster-autoscaler]
          args: {{- include "plimsoll.args" . | nindent 12 }}
          env:
            {{- /* The chart's own come first, so that the user's can refer to them. */}}
            {{- $plain := include "plimsoll.plainEnv" . | fromJson }}
            {{- range $name := concat (list "POD_NAMESPACE" "SERVICE_ACCOUNT") (keys $plain | sortAlpha) | uniq }}
            {{- if hasKey $plain $name }}
            - {name: {{ quote $name }}, value: {{ get $plain $name | quote }}}
            {{- end }}
            {{- end }}
            {{- range $reference, $variables := dict "configMapKeyRef" $values.extraEnvConfigMaps "secretKeyRef" $values.extraEnvSecrets }}
            {{- range $name, $source := $variables }}
            - name: {{ quote $name }}
              valueFrom:
                {{ $reference }}: {name: {{ $source.name | default $liveName | quote }}, key: {{ quote $source.key }}}
            {{- end }}
            {{- end }}
          envFrom:
            {{- with $values.envFromSecret }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
            {{- with $values.envFromConfigMap }}
            - configMapRef: {name: {{ quote . }}}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ $listener.port }}}
          livenessProbe:
            httpGet: {{ toJson $probe }}
          readinessProbe:
            httpGet: {{ toJson $probe }}
          resources: {{ include "plimsoll.resources" . }}
          securityContext: {{ toJson $security.container }}
          volumeMounts: {{ toJson $mounts }}
        {{- with $grpc.sidecar }}
        - {{ merge (deepCopy .) (dict "name" "provider") | toJson }}
        {{- end }}
{{- with $values.podDisruptionBudget }}
{{- $given := .selector | default dict }}
{{- $hasExpressions := and $given.matchExpressions (not $values.dryRun) }}
{{- $labels := $given.matchLabels | default (omit $given "matchLabels" "matchExpressions") }}
{{- $spec := dict "selector" $given }}
{{- if not $hasExpressions }}
{{- $_ := set $spec "selector" (dict "matchLabels" (include "plimsoll.selector" (list $ "podDisruptionBudget.selector" $labels) | fromJson)) }}
{{- end }}
{{- /* A budget may have only one of the two, and maxUnavailable comes from the defaults. A dry run never holds up a drain. */}}
{{- if $values.dryRun }}
{{- $_ := set $spec "maxUnavailable" 1 }}
{{- else if kindIs "invalid" .minAvailable }}
{{- $_ := set $spec "maxUnavailable" .maxUnavailable }}
{{- else }}
{{- $_ := set $spec "minAvailable" .minAvailable }}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ include "plimsoll.metadata" (list $ (pick . "annotations")) }}
spec: {{ merge $spec (pick . "unhealthyPodEvictionPolicy") | toJson }}
{{- end }}
{{- with $values.vpa }}
{{- if .enabled }}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {{ include "plimsoll.metadata" (list $ dict) }}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "plimsoll.name" $ }}}
  updatePolicy: {updateMode: {{ quote .updateMode }}}
  {{- with .recommender }}
  recommenders: [{name: {{ quote . }}}]
  {{- end }}
  resourcePolicy:
    containerPolicies:
      - {{ set (.containerPolicy | default dict | deepCopy) "containerName" (include "plimsoll.container" $) | toJson }}
{{- end }}
{{- end }}
{{- end }}
