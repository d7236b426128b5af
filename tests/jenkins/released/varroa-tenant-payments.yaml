jenkins:
  clouds:
  - kubernetes:
      name: payments
      namespace: team-payments
      jenkinsUrl: http://lts-1.jenkins.svc:8080
      containerCap: 0
      credentialsId: varroa-cloud-payments
      usageRestricted: true
      webSocket: true
      garbageCollection:
        timeout: 2400
      templates:
      - id: cca71b3f62d1e8aa1b79d60dcebdd8af
        name: payments-default
        namespace: team-payments
        serviceAccount: varroa-agent-payments
        label: varroa-tenant-payments payments-default
        nodeUsageMode: EXCLUSIVE
        containers:
        - name: jnlp
          image: jenkins/inbound-agent:3385.vf1123fb_515da_-1
      - id: e6a9e3386850fbf23cb24b940725eba4
        name: payments-golang
        namespace: team-payments
        serviceAccount: varroa-agent-payments
        label: varroa-tenant-payments payments-golang
        containers:
        - name: main
          image: busybox
  authorizationStrategy:
    roleBased:
      roles:
        items:
        - name: varroa-tenant-payments
          permissions:
          - Job/Read
          - Job/Discover
          - Job/Build
          - Job/Cancel
          - Job/Workspace
          entries:
          - group: payments-group
          - user: svc-payments
          pattern: payments(/.*)?
jobs:
- script: |
    import hudson.model.User
    import hudson.security.HudsonPrivateSecurityRealm
    import jenkins.model.Jenkins

    def encoded = ['eyJkaXNwbGF5TmFtZSI6InBheW1lbnRzIiwiZm9sZGVycyI6WyJwYXltZW50cy9hcHBzIl0sImpvYnMiOlt7Im5hbWUiOiJwYXltZW50cy9kZXBsb3kiLCJyZXBvVVJMIjoiaHR0cHM6Ly9naXQuZXhhbXBsZS5jb20vZGVwbG95Iiwic2NyaXB0UGF0aCI6IkplbmtpbnNmaWxlIiwiYnJhbmNoIjoibWFpbiIsImlkIjoiODVlYjYyODcwY2ExNTQwYzI1OTI3MjcyODBmNzQ4YjAifSx7Im5hbWUiOiJwYXltZW50cy9hcHBzL2FwaSIsInJlcG9VUkwiOiJodHRwczovL2dpdC5leGFtcGxlLmNvbS9hcGkiLCJzY3JpcHRQYXRoIjoiSmVua2luc2ZpbGUiLCJpZCI6ImY1ZGU2MGVjMDE2M2Q4MTRmNWUxYTliNDE4ZDY3ZDQ3In1dfQ=='].join('')
    def tenant = new groovy.json.JsonSlurperClassic().parseText(new String(encoded.decodeBase64(), 'UTF-8'))

    // Builds run as this user. Jenkins's own user database impersonates only a user with a password.
    def builder = User.getById('svc-payments', true)
    def realm = Jenkins.get().securityRealm
    if (realm instanceof HudsonPrivateSecurityRealm && !builder.getProperty(HudsonPrivateSecurityRealm.Details)) {
      realm.createAccount(builder.id, UUID.randomUUID().toString())
    }
    builder.save()

    // Job DSL fails the whole load on an item that exists with another type, so such an item is left alone.
    def leftAlone = []
    def mayDefine = { String name, String type ->
      def existing = Jenkins.get().getItemByFullName(name)
      def otherType = existing != null && existing.getClass().simpleName != type
      if (otherType || leftAlone.any { name.startsWith(it + '/') }) {
        println('varroa-gitops: not defining ' + name + '; delete the item of another type that is in its way')
        leftAlone << name
      }
      !leftAlone.contains(name)
    }

    if (mayDefine('payments', 'Folder')) {
      folder('payments') {
        displayName(tenant.displayName)
        properties { kubernetes { permittedClouds(['payments']) } }
      }
    }
    tenant.folders.each { name ->
      if (mayDefine(name, 'Folder')) { folder(name) }
    }
    tenant.jobs.each { entry ->
      if (entry.branch && mayDefine(entry.name, 'WorkflowJob')) {
        pipelineJob(entry.name) {
          definition {
            cpsScm {
              scriptPath(entry.scriptPath)
              scm {
                git {
                  branch(entry.branch)
                  remote {
                    url(entry.repoURL)
                    if (entry.credentialsId) { credentials(entry.credentialsId) }
                  }
                }
              }
            }
          }
        }
      } else if (!entry.branch && mayDefine(entry.name, 'WorkflowMultiBranchProject')) {
        multibranchPipelineJob(entry.name) {
          factory { workflowBranchProjectFactory { scriptPath(entry.scriptPath) } }
          branchSources {
            git {
              id(entry.id)
              remote(entry.repoURL)
              if (entry.credentialsId) { credentialsId(entry.credentialsId) }
            }
          }
        }
      }
    }
