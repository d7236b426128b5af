apiVersion: varroa.dev/v1alpha1
kind: Team
metadata: {name: healthy}
spec: {namespaces: [team-healthy], provisionNamespaces: true}
---
apiVersion: varroa.dev/v1alpha1
kind: Team
metadata: {name: shop}
spec:
  namespaces: [team-shop, kube-system]
  roleRef: develper
  provisionNamespace: true
  pipelines:
    agentNamespace: team-shop
    composedBundleRef: {name: shop}
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata: {name: shop, namespace: team-shop}
spec:
  inputs:
    - gitSource: {path: bundles/shop}
