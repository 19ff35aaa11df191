apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll-proportional
  namespace: kube-system
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: plimsoll-proportional}
  template:
    metadata:
      labels: {app.kubernetes.io/name: plimsoll-proportional}
    spec:
      serviceAccountName: plimsoll-proportional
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
          command: [/cluster-proportional-autoscaler]
          args:
            - --namespace=kube-system
            - --target=deployment/coredns
            - --configmap=dns-autoscaler
            - '--default-params={"linear":{"coresPerReplica":256,"nodesPerReplica":16,"min":2}}'
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 10m, memory: 20Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
