# Values that Cluster Autoscaler's chart also has keep their names and meanings.

image:
  repository: plimsoll
  tag: ""  # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names of Secrets.

cloudProvider: clusterapi  # Or openshift, or oci.

# Which groups to manage. Until these or extraArgs name some, there is no Deployment, except on OpenShift.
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
expanderPriorities: {}  # The priority table, as a map or as text; used when extraArgs.expander names priority.

extraEnv: {}
extraEnvSecrets: {}  # VARIABLE: {name: SECRET, key: KEY}
envFromSecret: ""
envFromConfigMap: ""
extraVolumes: []
extraVolumeMounts: []
extraVolumeSecrets: {}  # VOLUME: {name: SECRET, mountPath: PATH}

rbac:
  create: true
  clusterScoped: true  # If false, every permission is only for the release's namespace.
  additionalRules: []
  serviceAccount:
    create: true
    name: ""
    annotations: {}
    automountServiceAccountToken: true

nameOverride: ""
fullnameOverride: ""
replicaCount: 1
resources:
  requests: {cpu: 50m, memory: 100Mi}
  limits: {memory: 512Mi}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}
podDisruptionBudget: {maxUnavailable: 1}

# These meet the restricted Pod Security Standard.
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

service:
  create: true
  servicePort: 8085
  annotations: {}
serviceMonitor:
  enabled: false
  namespace: ""  # The release's if empty.
  interval: 30s
  selector: {}  # Labels by which Prometheus finds it.
prometheusRule:
  enabled: false
  namespace: ""
  additionalLabels: {}
  rules: []  # Beside those of files/alerts.yaml.
dashboard:
  enabled: false  # A ConfigMap that Grafana's sidecar picks up.
