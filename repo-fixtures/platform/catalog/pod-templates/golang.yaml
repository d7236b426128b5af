# Needs the variable go_version.
- name: golang
  label: golang
  containers:
    - name: golang
      image: golang:${go_version}
      command: sleep
      args: infinity
      resourceRequestCpu: 0.5
      resourceLimitMemory: 2Gi
      envVars:
        - envVar: {key: GOFLAGS, value: -mod=readonly}
