name: go-test
description: Vets and tests a Go module.
jenkinsfile: |
  sh 'go vet ./... && go test ./...'
