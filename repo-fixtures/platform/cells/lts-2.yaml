apiVersion: varroa.dev/v1alpha1
kind: Cell
metadata:
  name: lts-2
  namespace: jenkins
spec:
  profile: jenkins-lts
  jenkinsUrl: http://jenkins-2.jenkins.svc:8080
  configLabel: jenkins-2-jenkins-config
  maxTenants: 8
  maxAgentsPerTenant: 20
