jenkins:
  clouds:
    - kubernetes:
        templates:
          - name: android
            label: android
            containers:
              - name: gradle
                image: gradle:9-jdk21
                command: sleep
                args: infinity
                # Misspelt on purpose.
                resourceLimitMemroy: 6Gi
