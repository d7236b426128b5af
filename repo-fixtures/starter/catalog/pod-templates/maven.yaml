# Any bundle can take this in, with: itemRef: {name: maven}
- name: maven
  label: maven
  containers:
    - name: maven
      image: maven:3.9-eclipse-temurin-21
      command: sleep
      args: infinity
