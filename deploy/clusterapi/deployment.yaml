apiVersion: apps/v1
kind: Deployment
metadata: {name: plimsoll, namespace: kube-system}
spec:
  template:
    spec:
      containers:
        - name: plimsoll
          args:
            - --cloud-provider=clusterapi
            - --nodes=0:10:MachineDeployment/default/workers
            # Or every annotated group: --node-group-auto-discovery=clusterapi:namespace=default
