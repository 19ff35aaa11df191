# Pods that do nothing but keep spare nodes up, and give way to any real pod.
apiVersion: v1
kind: Namespace
metadata:
  name: warm-spares
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: placeholder
# Below real pods (0), and not below --expendable-pods-priority-cutoff (-10).
value: -5
preemptionPolicy: Never
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: placeholder
  namespace: warm-spares
spec:
  # The rule sets the replicas.
  selector:
    matchLabels: {app: placeholder}
  template:
    metadata:
      labels: {app: placeholder}
    spec:
      priorityClassName: placeholder
      terminationGracePeriodSeconds: 0
      nodeSelector: {node.cluster.x-k8s.io/pool: workers}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: placeholder}
      containers:
        - name: pause
          image: registry.k8s.io/pause:3.10
          resources:
            # Most of a node with 4 CPUs. Size it for yours.
            requests: {cpu: "3"}
