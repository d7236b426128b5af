# Carried over from a controller that the team ran itself, so some of it is ignored on purpose.
jenkins:
  systemMessage: Search builds
  numExecutors: 0
  clouds:
    - kubernetes:
        name: search-agents
        templates:
          - name: indexer
            label: indexer
            inheritFrom: maven
            nodeSelector: workload=high-memory
            idleMinutes: 10
