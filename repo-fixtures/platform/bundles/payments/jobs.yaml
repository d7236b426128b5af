- name: api
  repoURL: https://git.example.com/payments/api.git
- name: deploy/staging
  repoURL: https://git.example.com/payments/deploy.git
  branch: main
  scriptPath: staging/Jenkinsfile
