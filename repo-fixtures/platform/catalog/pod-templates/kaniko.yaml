# Builds container images with no daemon. It runs as root, which Pod Security "baseline" allows.
# Needs the variable kaniko_tag. Only the debug image has a shell for Jenkins to run steps in.
- name: kaniko
  label: kaniko image-build
  containers:
    - name: kaniko
      image: gcr.io/kaniko-project/executor:${kaniko_tag}-debug
      command: /busybox/sleep
      args: "86400"
      resourceRequestCpu: 500m
      resourceRequestMemory: 1Gi
      resourceLimitMemory: 3Gi
