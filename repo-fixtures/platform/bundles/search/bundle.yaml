jcasc: [jenkins.yaml]
jobs: [jobs.yaml]
