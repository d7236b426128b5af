apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: data
spec:
  displayName: Data engineering
  subjects:
    - {kind: Group, name: data-engineers}
  namespaces: [team-data]
  provisionNamespaces: true
  pipelines:
    profile: jenkins-lts
    agentNamespace: team-data
    composedBundleRef: {name: data-pipelines}
---
apiVersion: varroa.dev/v1alpha1
kind: ComposedBundle
metadata:
  name: data-pipelines
  namespace: team-data
spec:
  inputs:
    - gitSource: {path: bundles/data}
  variables: {python_version: "3.13"}
