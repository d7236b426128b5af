jenkins:
  clouds:
    - kubernetes:
        templates:
          - name: integration
            label: integration
            inheritFrom: golang
            containers:
              - name: postgres
                image: postgres:${postgres_version}
                envVars:
                  - envVar: {key: POSTGRES_HOST_AUTH_METHOD, value: trust}
          # Skipped on purpose: Jenkins would expand the braces itself.
          - name: lint
            label: lint
            yaml: |
              spec:
                containers:
                  - name: lint
                    image: golangci/golangci-lint:v2.5.0
                    command: [sh, -c, "mkdir -p ${HOME}/.cache && sleep infinity"]
