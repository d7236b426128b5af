apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: mobile
spec:
  displayName: Mobile apps
  subjects:
    - {kind: Group, name: mobile-developers}
  namespaces: [team-mobile]
  provisionNamespaces: true
  pipelines:
    profile: jenkins-lts
    agentNamespace: team-mobile
    composedBundleRef: {name: mobile-pipelines}
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata:
  name: mobile-pipelines
  namespace: team-mobile
spec:
  inputs:
    - gitSource: {path: bundles/mobile}
    - itemRef: {name: node}
