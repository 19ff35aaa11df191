apiVersion: apps/v1
kind: Deployment
metadata: {name: plimsoll, namespace: kube-system}
spec:
  template:
    spec:
      containers:
        - name: plimsoll
          args:
            - --cloud-provider=oci
            - --nodes=0:10:ocid1.instancepool.oc1.phx.replaceme
          env:
            - {name: OCI_USE_INSTANCE_PRINCIPAL, value: "true"}
