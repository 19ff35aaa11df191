apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll-read-only
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-read-only
rules:
  - apiGroups: ["", apps, batch, policy]
    resources: [nodes, pods, namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers,
                daemonsets, replicasets, statefulsets, jobs, poddisruptionbudgets]
    verbs: [list, watch]
  # For surges, and the last two also for what-ifs and buffers.
  - apiGroups: ["", apps]
    resources: [services, deployments, resourcequotas]
    verbs: [list, watch]
  # Only a what-if reads these.
  - apiGroups: ["", batch, autoscaling, argoproj.io, node.k8s.io, scheduling.k8s.io, admissionregistration.k8s.io]
    resources: [limitranges, serviceaccounts, cronjobs, horizontalpodautoscalers, rollouts, runtimeclasses,
                priorityclasses, mutatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [storage.k8s.io, infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, resourceclaimtemplates, deviceclasses, devicetaintrules]
    verbs: [list, watch]
  # For requests, buffers, quotas and gangs.
  - apiGroups: ["", autoscaling.x-k8s.io]
    resources: [provisioningrequests, capacitybuffers, capacityquotas, podtemplates]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  - apiGroups: [cluster.x-k8s.io, machine.openshift.io]
    resources: [clusters, clusterclasses, machinedeployments, machinepools, machinesets, machines]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status, cluster-autoscaler-priority-expander, plimsoll-pause]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-read-only
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-read-only}
subjects:
  - {kind: ServiceAccount, name: plimsoll-read-only, namespace: kube-system}
