jenkins:
  clouds:
    - kubernetes:
        templates:
          - name: node
            label: node
            containers:
              - {name: node, image: "node:24-bookworm", command: sleep, args: infinity}
