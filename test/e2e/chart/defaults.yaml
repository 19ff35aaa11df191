# Every key of Cluster Autoscaler's chart 9.59.0, with its default. Only the image's host is made up.

# The program and its groups.
image: {repository: images.example/autoscaling/cluster-autoscaler, tag: v1.35.0, pullPolicy: IfNotPresent, pullSecrets: []}
cloudProvider: aws
autoDiscovery:
  clusterName: null
  namespace: null
  labels: []
  roles: [worker]
  tags: [k8s.io/cluster-autoscaler/enabled, "k8s.io/cluster-autoscaler/{{ .Values.autoDiscovery.clusterName }}"]
autoscalingGroups: []
clusterAPIMode: incluster-incluster
clusterAPIKubeconfigSecret: ""
clusterAPIConfigMapsNamespace: ""
clusterAPICloudConfigPath: /etc/kubernetes/mgmt-kubeconfig
clusterAPIWorkloadKubeconfigPath: /etc/kubernetes/value
extraArgs: {v: 4, logtostderr: true, stderrthreshold: info}
customArgs: []
expanderPriorities: {}
priorityConfigMapAnnotations: {}

# The Deployment.
deployment: {selector: {}, annotations: {}}
replicaCount: 1
revisionHistoryLimit: 10
updateStrategy: {}
podLabels: {}
podAnnotations: {}
resources: {}
nodeSelector: {}
affinity: {}
tolerations: []
topologySpreadConstraints: []
priorityClassName: system-cluster-critical
hostNetwork: false
dnsPolicy: ClusterFirst
dnsConfig: {}
securityContext: {}
containerSecurityContext: {}
initContainers: []
extraEnv: {}
extraEnvSecrets: {}
extraEnvConfigMaps: {}
envFromSecret: ""
envFromConfigMap: ""
extraVolumes: []
extraVolumeMounts: []
extraVolumeSecrets: {}

# The other objects.
nameOverride: ""
fullnameOverride: ""
additionalLabels: {}
kubeTargetVersionOverride: ""
extraObjects: []
rbac:
  create: true
  clusterScoped: true
  pspEnabled: false
  additionalRules: []
  annotations: {}
  serviceAccount: {create: true, name: "", annotations: {}, automountServiceAccountToken: true}
podDisruptionBudget: {maxUnavailable: 1, selector: {}, annotations: {}}
vpa: {enabled: false, updateMode: Auto, recommender: default, containerPolicy: {}}
service:
  create: true
  type: ClusterIP
  servicePort: 8085
  portName: http
  selector: {}
  labels: {}
  annotations: {}
  clusterIP: ""
  externalIPs: []
  loadBalancerIP: ""
  loadBalancerSourceRanges: []
serviceMonitor:
  enabled: false
  namespace: monitoring
  selector: {release: prometheus-operator}
  annotations: {}
  interval: 10s
  path: /metrics
  relabelings: {}
  metricRelabelings: {}
prometheusRule: {enabled: false, namespace: monitoring, additionalLabels: {}, interval: null, rules: []}

# Other clouds.
cloudConfigPath: ""
secretKeyRefNameOverride: ""
autoscalingGroupsnamePrefix: []
awsRegion: ""
awsAccessKeyID: ""
awsSecretAccessKey: ""
azureVMType: vmss
azureTenantID: ""
azureSubscriptionID: ""
azureResourceGroup: ""
azureClientID: ""
azureClientSecret: ""
azureUserAssignedIdentityID: ""
azureUseManagedIdentityExtension: false
azureUseWorkloadIdentityExtension: false
azureEnableForceDelete: false
azureEnableVMSSEtag: false
civoApiUrl: https://api.civo.com
civoApiKey: ""
civoRegion: ""
civoClusterID: ""
kwokConfigMapName: kwok-provider-config
magnumClusterName: ""
magnumCABundlePath: /etc/kubernetes/ca-bundle.crt
