apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: kube-system
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: plimsoll}
  template:
    metadata:
      labels: {app.kubernetes.io/name: plimsoll}
    spec:
      serviceAccountName: plimsoll
      priorityClassName: system-cluster-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: plimsoll
          image: plimsoll:0.1.0
          command: [/cluster-autoscaler]
          ports:
            - {name: http, containerPort: 8085}
          livenessProbe:
            httpGet: {path: /health-check, port: http}
          resources:
            requests: {cpu: 50m, memory: 100Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
