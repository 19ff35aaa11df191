apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 24
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: main
          image: example.com/web
          resources:
            requests: {cpu: "1", memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 3
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels: {app: billing}
    spec:
      nodeSelector: {kubernetes.io/arch: amd64}
      containers:
        - name: main
          image: example.com/billing
          resources:
            requests: {cpu: "3", memory: 8Gi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
        - name: main
          image: example.com/cache
          resources:
            requests: {cpu: "2", memory: 48Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 1
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {kubernetes.io/arch: amd64}
      containers:
        - name: main
          image: example.com/train
          resources:
            limits: {cpu: "4", nvidia.com/gpu: 1}
