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
            - --nodes=0:10:ocid1.nodepool.oc1.phx.replaceme
          env:
            - {name: OCI_USE_WORKLOAD_IDENTITY, value: "true"}
            - {name: OCI_RESOURCE_PRINCIPAL_VERSION, value: "2.2"}
            - {name: OCI_RESOURCE_PRINCIPAL_REGION, value: us-phoenix-1}
