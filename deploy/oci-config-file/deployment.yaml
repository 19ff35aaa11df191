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
          volumeMounts:
            - {name: oci-config, mountPath: /root/.oci, readOnly: true}
      volumes:
        - name: oci-config
          secret: {secretName: oci-config}
