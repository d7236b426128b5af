apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: payments
spec:
  displayName: Payments
  subjects:
    - {kind: Group, name: payments-developers}
  namespaces: [team-payments, payments-staging]
  provisionNamespaces: true
  pipelines:
    profile: jenkins-lts
    agentNamespace: team-payments
    composedBundleRef: {name: payments-pipelines}
    standby: 1
    retention:
      runs: 90d
      jobs:
        - {job: "api/PR-*", runs: 14d}
    concurrencyLimits:
      - {name: staging, jobs: ["deploy/**"], max: 1}
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata:
  name: payments-pipelines
  namespace: team-payments
spec:
  inputs:
    - gitSource: {path: bundles/payments}
    - itemRef: {name: golang}
    - itemRef: {name: kaniko, variables: {kaniko_tag: v1.23.2}}
