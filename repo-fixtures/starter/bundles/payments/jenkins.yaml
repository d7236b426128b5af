# Only pod templates are read from this file.
jenkins:
  clouds:
    - kubernetes:
        templates:
          # A pipeline asks for it with: agent { label 'payments-golang' }
          - name: golang
            label: golang
            containers:
              - name: golang
                image: golang:${go_version}
                command: sleep
                args: infinity
