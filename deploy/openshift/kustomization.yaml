# OpenShift's Machine API. Its Lease is the one that the operator's autoscaler uses.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, rbac.yaml]
patches:
  - path: deployment.yaml
