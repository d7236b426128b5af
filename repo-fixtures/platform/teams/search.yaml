apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: search
spec:
  displayName: Search
  subjects:
    - {kind: Group, name: search-developers}
  namespaces: [team-search]
  provisionNamespaces: true
  pipelines:
    profile: jenkins-lts
    agentNamespace: team-search
    composedBundleRef: {name: search-pipelines}
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata:
  name: search-pipelines
  namespace: team-search
spec:
  inputs:
    - gitSource: {path: bundles/search}
    - itemRef: {name: maven}
