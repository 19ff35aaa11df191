apiVersion: apps/v1
kind: Deployment
metadata: {name: plimsoll, namespace: kube-system}
spec:
  template:
    spec:
      containers:
        - name: plimsoll
          args:
            - --cloud-provider=openshift
            - --namespace=openshift-machine-api
            # Without --nodes, every annotated MachineSet is managed.
            - --nodes=0:10:MachineSet/openshift-machine-api/workers
