jenkins:
  clouds:
    - kubernetes:
        templates:
          - name: publish
            label: publish
            inheritFrom: golang kaniko
            instanceCap: 2
