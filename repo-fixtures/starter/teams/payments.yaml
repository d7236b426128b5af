apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: payments
spec:
  displayName: Payments
  namespaces: [team-payments]
  provisionNamespaces: true
  subjects:
    - {kind: Group, name: payments-developers}
  # Remove this block, and the ComposedBundle below, for a Team that needs no Jenkins.
  pipelines:
    profile: jenkins-lts
    agentNamespace: team-payments
    composedBundleRef: {name: payments-pipelines}
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata:
  name: payments-pipelines
  namespace: team-payments
spec:
  inputs:
    - gitSource: {path: bundles/payments}
    - itemRef: {name: maven}
