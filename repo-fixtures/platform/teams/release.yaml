apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: release
spec:
  displayName: Release engineering
  subjects:
    - {kind: Group, name: release-engineers}
  namespaces: [team-release]
  provisionNamespaces: true
  roleRef: admin
  pipelines:
    profile: jenkins-lts
    agentNamespace: team-release
    composedBundleRef: {name: release-pipelines}
    exports:
      - {job: "publish/*", callers: [payments, search]}
      - {locks: [production], callers: [payments]}
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata:
  name: release-pipelines
  namespace: team-release
spec:
  inputs:
    - gitSource: {path: bundles/release}
    - itemRef: {name: golang}
    - itemRef: {name: kaniko}
  variables: {go_version: "1.25", kaniko_tag: v1.23.2}
