- name: indexer
  repoURL: https://git.example.com/search/indexer.git
