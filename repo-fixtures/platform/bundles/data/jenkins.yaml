jenkins:
  clouds:
    - kubernetes:
        templates:
          - &python
            name: python
            label: python
            containers:
              - {name: python, image: "python:${python_version}-slim", command: sleep, args: infinity}
          - <<: *python
            name: python-nightly
            label: nightly
            activeDeadlineSeconds: 14400
