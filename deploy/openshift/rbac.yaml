# For --cloud-provider=openshift with --namespace=openshift-machine-api.
# Sets that have been migrated to Cluster API also need ../clusterapi/rbac.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll
  namespace: openshift-machine-api
rules:
  - apiGroups: [machine.openshift.io]
    resources: [machinesets, machines]
    verbs: [list, watch]
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [get, update]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets/scale]
    verbs: [patch]
  - apiGroups: ["", coordination.k8s.io]
    resources: [configmaps, leases]
    verbs: [create]
  - apiGroups: ["", coordination.k8s.io]
    resources: [configmaps, leases]
    resourceNames: [cluster-autoscaler, cluster-autoscaler-status, cluster-autoscaler-priority-expander]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [plimsoll-pause]
    verbs: [list, watch]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll
  namespace: openshift-machine-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: kube-system}
