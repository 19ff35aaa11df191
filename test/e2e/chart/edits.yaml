# A heavily customised release of Cluster Autoscaler. Much of it would clash with a second release.
image: {repository: images.example/scaler, tag: "7", pullPolicy: Always, pullSecrets: [pull]}
cloudProvider: clusterapi
autoDiscovery: {clusterName: "{{ .Values.podLabels.cluster }}", namespace: fleet, labels: [{team: a}]}
autoscalingGroups: [{name: MachineDeployment/fleet/big, minSize: 0, maxSize: 3}]
extraArgs: {expander: priority}
customArgs: [--scan-interval=20s]
expanderPriorities: {10: [small], 50: [large]}
priorityConfigMapAnnotations: {note: table}

deployment: {selector: {app: scaler}, annotations: {note: deployment}}
replicaCount: 2
revisionHistoryLimit: 0
updateStrategy: {type: Recreate}
podLabels: {app: scaler, cluster: test, k8s-app: cluster-autoscaler}
podAnnotations: {prometheus.io/port: "8085"}
resources: {requests: {cpu: 200m, memory: 1Gi}}
nodeSelector: {kubernetes.io/os: linux, pool: system}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
tolerations: [{key: system, operator: Exists}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
priorityClassName: system-node-critical
hostNetwork: true
dnsPolicy: Default
dnsConfig: {searches: [example.test]}
securityContext: {runAsUser: 1000}
containerSecurityContext: {runAsGroup: 1000}
initContainers: [{name: prepare, image: images.example/prepare}]
extraEnv: {PLAIN: text}
extraEnvSecrets: {SECRET: {key: a}}
extraEnvConfigMaps: {SETTING: {name: settings, key: b}}
envFromSecret: secrets
envFromConfigMap: settings
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
extraVolumeSecrets: {kubeconfig: {mountPath: /keys, items: [{key: a, path: b}]}}
clusterAPIKubeconfigSecret: workload

fullnameOverride: cluster-autoscaler
additionalLabels: {owner: platform}
kubeTargetVersionOverride: v1.30.0
extraObjects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: '{{ include "cluster-autoscaler.fullname" . }}', namespace: "{{ .Release.Namespace }}"}
    stringData: {a: "{{ .Release.Name }}"}
rbac:
  annotations: {release: "{{ .Release.Name }}"}
  additionalRules: [{apiGroups: [example.test], resources: [widgets], verbs: ["*"]}]
  serviceAccount: {name: scaler, annotations: {release: "{{ .Release.Name }}"}, automountServiceAccountToken: false}
podDisruptionBudget: {maxUnavailable: 2, selector: {app: scaler}, annotations: {note: budget}}
vpa: {enabled: true, updateMode: Initial, recommender: frugal, containerPolicy: {maxAllowed: {memory: 2Gi}}}
service:
  type: LoadBalancer
  servicePort: 80
  portName: metrics
  selector: {app: scaler}
  labels: {scrape: scaler}
  annotations: {hostname: scaler.example.test}
  clusterIP: 10.96.0.77
  externalIPs: [192.0.2.1]
  loadBalancerIP: 192.0.2.2
  loadBalancerSourceRanges: [192.0.2.0/24]
serviceMonitor:
  enabled: true
  namespace: default
  selector: {release: metrics}
  annotations: {note: monitor}
  interval: 1m
  path: /metrics/
  relabelings: [{targetLabel: job, replacement: cluster-autoscaler}]
  metricRelabelings: [{targetLabel: release, replacement: "{{ .Release.Name }}"}]
prometheusRule:
  enabled: true
  namespace: default
  additionalLabels: {release: metrics}
  interval: 2m
  rules:
    - alert: AutoscalerIsDown
      expr: absent(up{job="cluster-autoscaler", namespace="{{ .Release.Namespace }}"})
      annotations: {summary: "{{`{{ $labels.job }}`}} is down"}
