package varroa

import com.cloudbees.hudson.plugins.folder.Folder
import com.cloudbees.hudson.plugins.folder.properties.FolderCredentialsProvider.FolderCredentialsProperty
import com.cloudbees.jenkins.plugins.sshcredentials.impl.BasicSSHUserPrivateKey
import com.cloudbees.plugins.credentials.CredentialsScope
import com.cloudbees.plugins.credentials.SecretBytes
import com.cloudbees.plugins.credentials.domains.Domain
import com.cloudbees.plugins.credentials.domains.DomainCredentials
import com.cloudbees.plugins.credentials.impl.UsernamePasswordCredentialsImpl
import hudson.util.Secret
import org.jenkinsci.plugins.plaincredentials.impl.FileCredentialsImpl
import org.jenkinsci.plugins.plaincredentials.impl.StringCredentialsImpl

/** The credentials in the tenants' folders. */
class FolderCredentials {
  /** What each folder was last given, so that the renewal of a cloud's token does not rewrite it. */
  private final Map<Folder, List> given = new WeakHashMap()

  /** Makes these the only credentials of the folder, less those that Jenkins refuses. */
  void replace(Folder folder, List<Map> entries, Failures failures) {
    List credentials = []
    entries.each { entry -> failures.attempt('credential ' + entry.id) { credentials << checked(entry) } }
    if (given.get(folder) == entries) {
      return
    }
    def store = folder.getProperties().get(FolderCredentialsProperty)
    if (store == null) {
      store = new FolderCredentialsProperty(new DomainCredentials[0])
      folder.addProperty(store)
    }
    store.setDomainCredentialsMap([(Domain.global()): credentials])
    folder.save()
    given.put(folder, entries)
  }

  static checked(Map entry) {
    try {
      return Jobs.storable(build(entry))
    } catch (Exception error) {
      // Its message may quote a value.
      throw new Refusal('Jenkins refuses it with ' + error.getClass().simpleName)
    }
  }

  static build(Map entry) {
    def scope = CredentialsScope.GLOBAL
    switch (entry.kind) {
      case 'secretText':
        return new StringCredentialsImpl(scope, entry.id, entry.description, Secret.fromString(entry.secret))
      case 'usernamePassword':
        return new UsernamePasswordCredentialsImpl(scope, entry.id, entry.description, entry.username, entry.password)
      case 'sshPrivateKey':
        def key = new BasicSSHUserPrivateKey.DirectEntryPrivateKeySource((String) entry.privateKey)
        return new BasicSSHUserPrivateKey(scope, entry.id, entry.username, key, entry.passphrase, entry.description)
      case 'secretFile':
        def bytes = SecretBytes.fromRawBytes(entry.file.decodeBase64())
        return new FileCredentialsImpl(scope, entry.id, entry.description, (String) entry.filename, bytes)
      default:
        throw new IllegalArgumentException()
    }
  }
}
