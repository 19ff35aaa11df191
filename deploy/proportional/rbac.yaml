# For `plimsoll proportional`: Cluster Proportional Autoscaler's permissions, and the same for StatefulSets.
# --exclude-own-nodes also needs list and watch on pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll-proportional
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-proportional
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [replicationcontrollers/scale]
    verbs: [get, update]
  - apiGroups: [apps]
    resources: [deployments/scale, replicasets/scale, statefulsets/scale]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-proportional
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-proportional}
subjects:
  - {kind: ServiceAccount, name: plimsoll-proportional, namespace: kube-system}
