# Values for the official Jenkins chart that make a release a cell. docs/jenkins.md explains them.
controller:
  additionalPlugins:
    - cloudbees-folder
    - job-dsl
    - plain-credentials
    - role-strategy
    - ssh-credentials
    - ssh-slaves
    - workflow-multibranch
  # Lets a build read its folder's credentials without the right to configure jobs.
  javaOpts: -Dcom.cloudbees.plugins.credentials.UseItemPermission=true
  sidecars:
    configAutoReload:
      enabled: true
      env:
        # Tokens and credentials arrive in Secrets.
        - {name: RESOURCE, value: both}
  JCasC:
    # The chart's default file has a cloud that every tenant could use, and an authorization
    # strategy that conflicts with the roles that varroa-gitops writes.
    defaultConfig: false
    authorizationStrategy: ""
    securityRealm: ""
    configScripts:
      # Replace the realm with your identity provider's. This one has the chart's administrator alone.
      cell: |
        jenkins:
          numExecutors: 0
          mode: EXCLUSIVE
          securityRealm:
            local:
              allowsSignup: false
              users:
                - id: "${chart-admin-username}"
                  password: "${chart-admin-password}"
          authorizationStrategy:
            roleBased:
              roles:
                global:
                  - name: chart-administrator
                    permissions: [Overall/Administer]
                    entries:
                      - user: "${chart-admin-username}"

agent:
  enabled: false

# The chart's own Role would let Jenkins run pods. Each tenant's cloud has a token for that instead.
rbac:
  create: false

extraObjects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata:
      name: '{{ include "jenkins.fullname" . }}-read-configuration'
      namespace: '{{ include "jenkins.namespace" . }}'
    rules:
      - apiGroups: [""]
        resources: [configmaps, secrets]
        verbs: [get, list, watch]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: '{{ include "jenkins.fullname" . }}-read-configuration'
      namespace: '{{ include "jenkins.namespace" . }}'
    roleRef:
      apiGroup: rbac.authorization.k8s.io
      kind: Role
      name: '{{ include "jenkins.fullname" . }}-read-configuration'
    subjects:
      - kind: ServiceAccount
        name: '{{ include "jenkins.serviceAccountName" . }}'
        namespace: '{{ include "jenkins.namespace" . }}'
