# A gang that takes two of the four GPU nodes that the quota allows.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: tune
spec:
  minMember: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: tune
spec:
  parallelism: 2
  template:
    metadata:
      labels: {scheduling.x-k8s.io/pod-group: tune}
    spec:
      restartPolicy: Never
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
        - name: main
          image: example.com/train
          resources:
            limits: {cpu: "40", nvidia.com/gpu: 4}
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: worker
template:
  spec:
    tolerations: [{key: nvidia.com/gpu, operator: Exists}]
    containers:
      - name: main
        image: example.com/train
        resources:
          limits: {cpu: "40", nvidia.com/gpu: 4}
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: driver
template:
  spec:
    containers:
      - name: main
        image: example.com/driver
        resources:
          requests: {cpu: "4", memory: 8Gi}
---
# It needs three more, so it gets none.
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata:
  name: pretrain
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets:
    - {count: 3, podTemplateRef: {name: worker}}
---
# Its two sets need different groups.
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata:
  name: train
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets:
    - {count: 1, podTemplateRef: {name: driver}}
    - {count: 2, podTemplateRef: {name: worker}}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata:
  name: drivers
spec:
  podTemplateRef: {name: driver}
  replicas: 3
