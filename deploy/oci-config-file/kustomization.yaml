# OCI instance pools, with an API key. The Secret oci-config holds `config` and the key file that it names.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - path: deployment.yaml
