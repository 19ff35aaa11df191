# One spare node for every two busy ones, and always at least one.
# Start plimsoll with --proportional-namespace=warm-spares.
apiVersion: v1
kind: ConfigMap
metadata:
  name: placeholder
  namespace: warm-spares
  labels:
    plimsoll.io/proportional: "true"
  annotations:
    plimsoll.io/target: deployment/placeholder
    plimsoll.io/node-selector: node.cluster.x-k8s.io/pool=workers
    plimsoll.io/exclude-own-nodes: "true"
data:
  linear: '{"nodesPerReplica": 2, "min": 1, "max": 10}'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll-rules
  namespace: warm-spares
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll-rules
  namespace: warm-spares
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll-rules}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: kube-system}
