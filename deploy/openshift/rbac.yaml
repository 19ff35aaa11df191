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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll
  namespace: openshift-machine-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: kube-system}
