jcasc: [jenkins.yaml]
variables: [variables.yaml]
jobs: [jobs.yaml]
