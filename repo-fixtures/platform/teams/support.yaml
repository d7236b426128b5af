apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: support
spec:
  displayName: Customer support
  subjects:
    - {kind: Group, name: support-engineers}
  namespaces: [support-tools]
  provisionNamespaces: true
  members: [support-on-call]
