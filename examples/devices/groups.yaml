# Two empty node groups whose GPUs come through a DRA driver.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: a100
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "10"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "48"
    capacity.cluster-autoscaler.kubernetes.io/memory: 340Gi
    plimsoll.io/devices: gpu.nvidia.com=4,type=gpu,productName=NVIDIA A100,capacity:memory=40Gi
    plimsoll.io/hourly-price: "14.70"
spec:
  replicas: 0
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: t4
  annotations:
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "10"
    capacity.cluster-autoscaler.kubernetes.io/cpu: "8"
    capacity.cluster-autoscaler.kubernetes.io/memory: 32Gi
    plimsoll.io/devices: gpu.nvidia.com=1,type=gpu,productName=Tesla T4,capacity:memory=16Gi
    plimsoll.io/hourly-price: "0.75"
spec:
  replicas: 0
