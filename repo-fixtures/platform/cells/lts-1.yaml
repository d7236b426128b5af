apiVersion: varroa.dev/v1alpha1
kind: Cell
metadata:
  name: lts-1
  namespace: jenkins
spec:
  profile: jenkins-lts
  jenkinsUrl: http://jenkins-1.jenkins.svc:8080
  configLabel: jenkins-1-jenkins-config
  maxTenants: 8
  maxAgentsPerTenant: 20
