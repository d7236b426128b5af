apiVersion: varroa.dev/v1alpha1
kind: EnvironmentTemplate
metadata:
  name: default
spec:
  role: developer
  resourceQuota:
    hard: {pods: "20"}
---
apiVersion: varroa.dev/v1alpha1
kind: Environment
metadata:
  name: staging
  namespace: team-storefront
spec:
  static: true
  url: https://staging.shop.example.com
