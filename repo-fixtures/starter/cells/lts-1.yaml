# A Jenkins controller, installed from the official Helm chart as the release "jenkins".
apiVersion: varroa.dev/v1alpha1
kind: Cell
metadata:
  name: lts-1
  namespace: jenkins
spec:
  profile: jenkins-lts
  jenkinsUrl: http://jenkins.jenkins.svc:8080
