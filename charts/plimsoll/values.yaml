# Values that Cluster Autoscaler's chart also has keep their names and meanings, and its whole file is accepted.
# docs/chart.md lists the differences. An unknown key is refused.

dryRun: false  # Only watch, beside the autoscaler that is in charge.

image:
  repository: plimsoll
  tag: ""  # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names of Secrets.

cloudProvider: clusterapi  # Or openshift, oci or externalgrpc.

# With an address, these become the --cloud-config file of externalgrpc. See docs/grpc.md.
externalGrpc:
  address: ""  # HOST:PORT, such as 127.0.0.1:8086 for the sidecar.
  timeout: 5s
  tlsSecret: ""  # A Secret with ca.crt, and for mutual TLS also tls.crt and tls.key. Cleartext if empty.
  mutualTls: true
  sidecar: {}  # A container that runs the provider's server in the same pod.

# Which groups to manage. Until these or extraArgs name some, there is no Deployment, except with openshift and externalgrpc.
autoDiscovery:
  clusterName: ""
  namespace: ""
  labels: []  # Each item is a map, such as {team: a}.
autoscalingGroups: []  # Each has name, minSize and maxSize. The name is Kind/namespace/name, or an OCID.

# How to reach the workload cluster, then the management cluster.
clusterAPIMode: incluster-incluster
clusterAPIKubeconfigSecret: ""
clusterAPICloudConfigPath: /etc/kubernetes/mgmt-kubeconfig
clusterAPIWorkloadKubeconfigPath: /etc/kubernetes/value
clusterAPIConfigMapsNamespace: ""  # With kubeconfig-incluster; kube-system if empty.

# Each becomes --key=value, or --key if null. A key is cut at its first "_", so nodes_1 and nodes_2 repeat a flag.
extraArgs: {}
customArgs: []  # Passed as they are.
expanderPriorities: {}  # The priority table, as a map or as text; used when --expander names priority.
priorityConfigMapAnnotations: {}

extraEnv: {}
extraEnvSecrets: {}  # VARIABLE: {name: SECRET, key: KEY}
extraEnvConfigMaps: {}  # VARIABLE: {name: CONFIGMAP, key: KEY}
envFromSecret: ""
envFromConfigMap: ""
extraVolumes: []
extraVolumeMounts: []
extraVolumeSecrets: {}  # VOLUME: {name: SECRET, mountPath: PATH}
initContainers: []
extraObjects: []  # Further manifests, each a template.

rbac:
  create: true
  clusterScoped: true  # If false, there is no ClusterRole, and its rules hold only in the release's namespace.
  podGroups: false  # Read the PodGroups of Volcano and coscheduling, which give a gang's least size.
  patchPods: false  # For pods that are annotated to get their replacement first. --surge-before-evict implies it.
  additionalRules: []
  annotations: {}
  serviceAccount:
    create: true
    name: ""
    annotations: {}
    automountServiceAccountToken: true

nameOverride: ""
fullnameOverride: ""
additionalLabels: {}  # For every object, and the pods.

deployment:
  annotations: {}
  selector: {}  # Labels that replace the chart's own selector. The pods are given them.
replicaCount: 1
revisionHistoryLimit: 10
updateStrategy: {}
resources:
  requests: {cpu: 50m, memory: 100Mi}
  limits: {memory: 512Mi}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: system-cluster-critical
hostNetwork: false
dnsPolicy: ClusterFirst
dnsConfig: {}
podAnnotations: {}
podLabels: {}

# These meet the restricted Pod Security Standard.
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podDisruptionBudget:  # null for none.
  maxUnavailable: 1  # minAvailable replaces it.
  annotations: {}
  selector: {}  # Labels; the release's own pods if empty.
vpa:
  enabled: false
  updateMode: Auto
  recommender: default
  containerPolicy: {}

service:
  create: true
  type: ClusterIP
  servicePort: 8085
  portName: http
  annotations: {}
  labels: {}
  selector: {}  # Labels; the release's own pods if empty.
  clusterIP: ""
  externalIPs: []
  loadBalancerIP: ""
  loadBalancerSourceRanges: []
serviceMonitor:
  enabled: false
  namespace: ""  # The release's if empty.
  interval: 30s
  path: /metrics
  selector: {}  # Labels by which Prometheus finds it.
  annotations: {}
  relabelings:  # A list, as is the next.
  metricRelabelings:
prometheusRule:
  enabled: false
  namespace: ""
  interval: ""  # Prometheus's own if empty.
  additionalLabels: {}
  rules: []  # Beside those of files/alerts.yaml.
dashboard:
  enabled: false  # A ConfigMap that Grafana's sidecar picks up.
