credentials:
  system:
    domainCredentials:
    - credentials:
      - string:
          scope: SYSTEM
          id: varroa-cloud-payments
          secret: token-1
jobs:
- script: |
    import com.cloudbees.hudson.plugins.folder.AbstractFolder
    import com.cloudbees.hudson.plugins.folder.properties.FolderCredentialsProvider.FolderCredentialsProperty
    import com.cloudbees.jenkins.plugins.sshcredentials.impl.BasicSSHUserPrivateKey
    import com.cloudbees.plugins.credentials.CredentialsScope
    import com.cloudbees.plugins.credentials.SecretBytes
    import com.cloudbees.plugins.credentials.domains.Domain
    import com.cloudbees.plugins.credentials.domains.DomainCredentials
    import com.cloudbees.plugins.credentials.impl.UsernamePasswordCredentialsImpl
    import hudson.util.Secret
    import jenkins.model.Jenkins
    import org.jenkinsci.plugins.plaincredentials.impl.FileCredentialsImpl
    import org.jenkinsci.plugins.plaincredentials.impl.StringCredentialsImpl

    def encoded = ['W10='].join('')
    def entries = new groovy.json.JsonSlurperClassic().parseText(new String(encoded.decodeBase64(), 'UTF-8'))
    def scope = CredentialsScope.GLOBAL
    def builders = [
      secretText: { new StringCredentialsImpl(scope, it.id, it.description, Secret.fromString(it.secret)) },
      usernamePassword: {
        new UsernamePasswordCredentialsImpl(scope, it.id, it.description, it.username, it.password)
      },
      sshPrivateKey: {
        def key = new BasicSSHUserPrivateKey.DirectEntryPrivateKeySource((String) it.privateKey)
        new BasicSSHUserPrivateKey(scope, it.id, it.username, key, it.passphrase, it.description)
      },
      secretFile: {
        def bytes = SecretBytes.fromBytes(it.file.decodeBase64())
        new FileCredentialsImpl(scope, it.id, it.description, it.filename, bytes)
      },
    ]

    // One credential that Jenkins refuses must not fail the load. Its error is not shown: it may quote a value.
    def credentials = entries.findResults { entry ->
      try {
        builders[entry.kind](entry)
      } catch (Exception ignored) {
        println('varroa-gitops: Jenkins refused the credential ' + entry.id + ' of payments')
      }
    }
    def folder = Jenkins.get().getItemByFullName('payments')
    if (folder instanceof AbstractFolder) {
      def domains = [new DomainCredentials(Domain.global(), credentials)] as DomainCredentials[]
      folder.getProperties().removeAll(FolderCredentialsProperty)
      folder.addProperty(new FolderCredentialsProperty(domains))
      folder.save()
    }
