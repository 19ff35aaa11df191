# An account for --dry-run, plimsoll plan and plimsoll explain.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml]
