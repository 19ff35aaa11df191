# Plimsoll changes only a pending pod's nomination and one annotation. The verb would allow changing any status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-steer
rules:
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-steer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-steer}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: kube-system}
