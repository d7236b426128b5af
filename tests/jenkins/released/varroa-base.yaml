configuration-as-code:
  unknown: warn
  deprecated: warn
jenkins:
  clouds: []
  nodes: []
  authorizationStrategy:
    roleBased:
      roles:
        global:
        - name: varroa-admins
          permissions:
          - Overall/Administer
          entries: []
        - name: varroa-everyone
          permissions:
          - Overall/Read
          - Credentials/UseItem
          entries:
          - group: authenticated
        agents:
        - name: varroa-agent-pods
          permissions:
          - Agent/Build
          entries:
          - group: authenticated
          pattern: ".*-[bcdfghjklmnpqrstvwxz0-9]{5}"
credentials:
  system:
    domainCredentials: []
jobs:
- script: |
    import hudson.ExtensionList
    import hudson.model.Job
    import hudson.model.Queue
    import hudson.model.User
    import jenkins.model.Jenkins
    import jenkins.security.QueueItemAuthenticator
    import jenkins.security.QueueItemAuthenticatorProvider
    import org.springframework.security.core.Authentication
    import org.springframework.security.core.userdetails.UsernameNotFoundException

    // A job in a tenant's folder runs as that tenant's user. Any other runs as anonymous, never as SYSTEM.
    class VarroaBuildIdentity extends QueueItemAuthenticator {
      Authentication authenticate2(Queue.Task task) {
        if (!(task instanceof Job)) { return null }
        def path = task.fullName.tokenize('/')
        try {
          def user = path.size() > 1 ? User.getById('svc-' + path[0], false) : null
          return user?.impersonate2() ?: Jenkins.ANONYMOUS2
        } catch (UsernameNotFoundException ignored) {
          return Jenkins.ANONYMOUS2
        }
      }
    }

    class VarroaBuildIdentityProvider extends QueueItemAuthenticatorProvider {
      List<QueueItemAuthenticator> getAuthenticators() { [new VarroaBuildIdentity()] }
    }

    // The new one is added first, so that no build starts between the two steps without an identity.
    def providers = ExtensionList.lookup(QueueItemAuthenticatorProvider)
    def earlier = providers.findAll { it.getClass().name == 'VarroaBuildIdentityProvider' }
    providers.add(new VarroaBuildIdentityProvider())
    earlier.each { providers.remove(it) }
