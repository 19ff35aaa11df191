# For the workload cluster, whatever the provider. The end-to-end tests run with exactly this and the provider's role.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-workload
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [pods, namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, resourceclaimtemplates, deviceclasses, devicetaintrules]
    verbs: [list, watch]
  # These three are watched only once surges are in use.
  - apiGroups: [""]
    resources: [services, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-workload
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-workload}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get, update]
  # The history. Without these, it has only what room the status ConfigMap has left.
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
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-priority-expander, plimsoll-pause]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: kube-system}
