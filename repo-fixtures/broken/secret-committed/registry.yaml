apiVersion: v1
kind: Secret
metadata: {name: registry}
stringData: {password: not-to-be-printed}
