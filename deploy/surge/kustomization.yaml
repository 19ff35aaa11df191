# Lets a lone pod get its replacement first. Apply it beside a provider's folder, and add --surge-before-evict to the
# Deployment or annotate the pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml]
