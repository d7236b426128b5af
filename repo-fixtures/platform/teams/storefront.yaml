apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: storefront
spec:
  displayName: Storefront
  subjects:
    - {kind: Group, name: storefront-developers}
  namespaces: [team-storefront]
  provisionNamespaces: true
  pipelines:
    profile: jenkins-lts
    agentNamespace: team-storefront
