- name: maven
  label: maven java
  containers:
    - name: maven
      image: maven:3.9-eclipse-temurin-21
      command: sleep
      args: infinity
      resourceRequestCpu: 1
      resourceLimitMemory: 3Gi
  volumes:
    - emptyDirVolume: {mountPath: /root/.m2/repository, memory: false}
