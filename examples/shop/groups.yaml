# Three node groups, all empty. A real cluster's templates may give the sizes in place of these annotations.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: arm
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "20"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "8"
    capacity.cluster-autoscaler.kubernetes.io/memory: 32Gi
    capacity.cluster-autoscaler.kubernetes.io/labels: kubernetes.io/arch=arm64
    plimsoll.io/hourly-price: "0.24"
spec:
  replicas: 0
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: large
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "20"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "16"
    capacity.cluster-autoscaler.kubernetes.io/memory: 128Gi
    capacity.cluster-autoscaler.kubernetes.io/labels: kubernetes.io/arch=amd64
    plimsoll.io/hourly-price: "0.95"
spec:
  replicas: 0
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: small
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "20"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
    capacity.cluster-autoscaler.kubernetes.io/memory: 16Gi
    capacity.cluster-autoscaler.kubernetes.io/labels: kubernetes.io/arch=amd64
    plimsoll.io/hourly-price: "0.19"
spec:
  replicas: 0
