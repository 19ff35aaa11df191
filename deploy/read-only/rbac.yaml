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
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status-history-0, cluster-autoscaler-status-history-1,
                    cluster-autoscaler-status-history-2, cluster-autoscaler-status-history-3,
                    cluster-autoscaler-status-history-4, cluster-autoscaler-status-history-5,
                    cluster-autoscaler-status-history-6, cluster-autoscaler-status-history-7,
                    cluster-autoscaler-status-history-8, cluster-autoscaler-status-history-9,
                    cluster-autoscaler-status-history-10, cluster-autoscaler-status-history-11,
                    cluster-autoscaler-status-history-12, cluster-autoscaler-status-history-13,
                    cluster-autoscaler-status-history-14, cluster-autoscaler-status-history-15,
                    cluster-autoscaler-status-history-16, cluster-autoscaler-status-history-17,
                    cluster-autoscaler-status-history-18, cluster-autoscaler-status-history-19,
                    cluster-autoscaler-status-history-20, cluster-autoscaler-status-history-21,
                    cluster-autoscaler-status-history-22, cluster-autoscaler-status-history-23,
                    cluster-autoscaler-status-history-24, cluster-autoscaler-status-history-25,
                    cluster-autoscaler-status-history-26, cluster-autoscaler-status-history-27,
                    cluster-autoscaler-status-history-28, cluster-autoscaler-status-history-29,
                    cluster-autoscaler-status-history-30, cluster-autoscaler-status-history-31]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-read-only
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-read-only}
subjects:
  - {kind: ServiceAccount, name: plimsoll-read-only, namespace: kube-system}
