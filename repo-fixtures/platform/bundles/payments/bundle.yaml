jcasc: [jenkins.yaml]
jobs: [jobs.yaml]
variables: [variables.yaml]
