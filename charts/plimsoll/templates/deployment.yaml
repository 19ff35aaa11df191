{{- if include "plimsoll.hasGroups" . }}
{{- $mounts := .Values.extraVolumeMounts }}
{{- $volumes := .Values.extraVolumes }}
{{- range $volume, $secret := .Values.extraVolumeSecrets }}
{{- $mounts = append $mounts (dict "name" $volume "mountPath" $secret.mountPath "readOnly" true) }}
{{- $source := merge (dict "secretName" ($secret.name | default (include "plimsoll.name" $))) (pick $secret "items") }}
{{- $volumes = append $volumes (dict "name" $volume "secret" $source) }}
{{- end }}
{{- with .Values.clusterAPIKubeconfigSecret }}
{{- $path := ternary $.Values.clusterAPICloudConfigPath $.Values.clusterAPIWorkloadKubeconfigPath (hasPrefix "incluster-" $.Values.clusterAPIMode) }}
{{- $mounts = append $mounts (dict "name" "kubeconfig" "mountPath" (dir $path) "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" "kubeconfig" "secret" (dict "secretName" (tpl . $))) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{- include "plimsoll.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "plimsoll.labels" . | fromYaml) .Values.podLabels | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "plimsoll.account" . }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "securityContext" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      volumes: {{ toJson $volumes }}
      containers:
        - name: plimsoll
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/cluster-autoscaler]
          args: {{- include "plimsoll.args" . | nindent 12 }}
          env:
            {{- range $name, $value := .Values.extraEnv }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- range $name, $secret := .Values.extraEnvSecrets }}
            - name: {{ quote $name }}
              valueFrom:
                secretKeyRef: {name: {{ $secret.name | default (include "plimsoll.name" $) | quote }}, key: {{ quote $secret.key }}}
            {{- end }}
          envFrom:
            {{- with .Values.envFromSecret }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
            {{- with .Values.envFromConfigMap }}
            - configMapRef: {name: {{ quote . }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8085}
          livenessProbe:
            httpGet: {path: /health-check, port: http}
          readinessProbe:
            httpGet: {path: /health-check, port: http}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.containerSecurityContext }}
          volumeMounts: {{ toJson $mounts }}
{{- with .Values.podDisruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "plimsoll.metadata" $ | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "plimsoll.labels" $ | nindent 6 }}
  {{- /* A budget may have only one of the two, and maxUnavailable comes from the defaults. */}}
  {{- ternary (omit . "maxUnavailable") . (hasKey . "minAvailable") | toYaml | nindent 2 }}
{{- end }}
{{- end }}
