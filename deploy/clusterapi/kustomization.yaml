# Cluster API, with the management and workload clusters being one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, rbac.yaml]
patches:
  - path: deployment.yaml
