# A role for each batch feature. Apply it beside a provider's folder, and add the features' flags to the Deployment.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml]
