# Plimsoll changes only a pod's labels, annotations and owner. The verb would also allow changing its images.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll-surge
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll-surge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-surge}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: kube-system}
