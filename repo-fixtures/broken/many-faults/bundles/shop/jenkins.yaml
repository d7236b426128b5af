jenkins:
  clouds:
    - kubernetes:
        templates: [{name: go}
