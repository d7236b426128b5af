- name: publish/images
  repoURL: git@git.example.com:release/publish.git
  branch: main
  credentialsId: release-deploy-key
