# The roles' rules. A test holds them equal to those in deploy/.
workload:
  - {apiGroups: [''], resources: [nodes], verbs: [get, list, watch, update]}
  - {apiGroups: [''], resources: [pods, namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers], verbs: [list, watch]}
  - {apiGroups: [''], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [''], resources: [events], verbs: [create, patch]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, resourceclaims, resourceclaimtemplates, deviceclasses, devicetaintrules], verbs: [list, watch]}
  - {apiGroups: [''], resources: [services, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
namespace:
  - {apiGroups: [''], resources: [configmaps], verbs: [create]}
  - {apiGroups: [''], resources: [configmaps], resourceNames: [{{ quote .status }}], verbs: [get, update]}
  - {apiGroups: [''], resources: [configmaps], resourceNames: [{{ range until 32 }}{{ printf "%s-history-%d" $.status . | quote }}, {{ end }}], verbs: [get, update]}
  - {apiGroups: [''], resources: [configmaps], resourceNames: [cluster-autoscaler-priority-expander, plimsoll-pause], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote .lease }}], verbs: [get, update]}
clusterapi:
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters, machinedeployments, machinepools, machinesets], verbs: [list, watch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, watch, update]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments/scale, machinepools/scale, machinesets/scale], verbs: [patch]}
  - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: ['*'], verbs: [list, watch]}
openshift:
  - {apiGroups: [machine.openshift.io], resources: [machinesets, machines], verbs: [list, watch]}
  - {apiGroups: [machine.openshift.io], resources: [machines], verbs: [get, update]}
  - {apiGroups: [machine.openshift.io], resources: [machinesets/scale], verbs: [patch]}
proportional:
  - {apiGroups: [''], resources: [configmaps], verbs: [list, watch]}
  - {apiGroups: [''], resources: [replicationcontrollers/scale], verbs: [get, update]}
  - {apiGroups: [apps], resources: [deployments/scale, replicasets/scale, statefulsets/scale], verbs: [get, update]}
requests:
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [provisioningrequests/status], verbs: [update, patch]}
  - {apiGroups: [''], resources: [podtemplates], verbs: [get, list, watch]}
buffers:
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers/status], verbs: [update, patch]}
  - {apiGroups: [''], resources: [podtemplates], verbs: [get, list, watch]}
buffer-controller:
  - {apiGroups: [''], resources: [podtemplates], verbs: [create, update]}
  - {apiGroups: [''], resources: [resourcequotas], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - {apiGroups: ['*'], resources: ['*/scale'], verbs: [get]}
quotas:
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacityquotas], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling.x-k8s.io], resources: [capacityquotas/status], verbs: [update, patch]}
pod-groups:
  - {apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
surge:
  - {apiGroups: [''], resources: [pods], verbs: [patch]}
steer:
  - {apiGroups: [''], resources: [pods/status], verbs: [patch]}
