apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
  name: security
spec:
  displayName: Security review
  subjects:
    - {kind: Group, name: security-auditors}
  namespaces: [security-reports]
  provisionNamespaces: true
  roleRef: viewer
