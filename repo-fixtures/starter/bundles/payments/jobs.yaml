# With no branch, each branch that has a Jenkinsfile is built.
- name: api
  repoURL: https://git.example.com/payments/api.git
