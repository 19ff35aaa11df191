# Lets pending pods be nominated to new nodes. Apply it beside a provider's folder, and add --steer-pods to the
# Deployment.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml]
