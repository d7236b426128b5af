# Every cell may borrow from it. A pipeline asks with: agent { label 'maven' }
apiVersion: varroa.dev/v1alpha1
kind: SharedCloud
metadata:
  name: general
spec:
  online: true
  namespace: agents-general
  capacity: 30
  templates:
    - itemRef: {name: maven}
