// Runs Job DSL scripts against stand-ins for Jenkins, and prints what they did as JSON.
// The stand-ins have the names and signatures in the sources of Jenkins and its plugins, and no more.
import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import org.codehaus.groovy.control.CompilationUnit
import org.codehaus.groovy.control.CompilerConfiguration

def CREDENTIAL = 'scope, String id, String description'
def classes = [
  'org.springframework.security.core': 'class Authentication { String name }',
  'org.springframework.security.core.userdetails': 'class UsernameNotFoundException extends RuntimeException {}',
  'hudson': '''class ExtensionList extends ArrayList {
    static all = new ExtensionList()
    static lookup(Class type) { all }
  }''',
  'hudson.util': 'class Secret { String text; static fromString(String text) { new Secret(text: text) } }',
  'hudson.model': '''
    class Queue { interface Task {} }
    class Job implements Queue.Task { String fullName }
    class User {
      static all = [:]
      String id
      boolean hasPassword
      static User getById(String id, boolean create) { create ? all.get(id, new User(id: id)) : all[id] }
      def getProperty(Class type) { hasPassword }
      void save() {}
      def impersonate2() {
        if (!hasPassword) { throw new org.springframework.security.core.userdetails.UsernameNotFoundException() }
        new org.springframework.security.core.Authentication(name: id)
      }
    }''',
  'hudson.security': '''class HudsonPrivateSecurityRealm {
    static class Details {}
    void createAccount(String id, String password) { hudson.model.User.getById(id, true).hasPassword = true }
  }''',
  'jenkins.model': '''class Jenkins {
    static ANONYMOUS2 = new org.springframework.security.core.Authentication(name: 'anonymous')
    static items = [:]
    def securityRealm = new hudson.security.HudsonPrivateSecurityRealm()
    static get() { new Jenkins() }
    def getItemByFullName(String name) { items[name] }
  }''',
  'jenkins.security': '''
    abstract class QueueItemAuthenticator {
      abstract org.springframework.security.core.Authentication authenticate2(hudson.model.Queue.Task task)
    }
    abstract class QueueItemAuthenticatorProvider { abstract List<QueueItemAuthenticator> getAuthenticators() }''',
  'com.cloudbees.hudson.plugins.folder': '''
    class Properties { List all = []; void removeAll(Class type) { all.removeAll { type.isInstance(it) } } }
    class AbstractFolder {
      Properties properties = new Properties()
      void addProperty(property) { properties.all << property }
      void save() {}
    }
    class Folder extends AbstractFolder {}''',
  'com.cloudbees.hudson.plugins.folder.properties': '''class FolderCredentialsProvider {
    static class FolderCredentialsProperty {
      def domains
      FolderCredentialsProperty(com.cloudbees.plugins.credentials.domains.DomainCredentials[] d) { domains = d }
    }
  }''',
  'com.cloudbees.plugins.credentials': '''
    enum CredentialsScope { GLOBAL }
    class SecretBytes { String text; static fromBytes(byte[] b) { new SecretBytes(text: new String(b, 'UTF-8')) } }''',
  'com.cloudbees.plugins.credentials.domains': '''
    class Domain { static global() { new Domain() } }
    class DomainCredentials { List all; DomainCredentials(Domain domain, List credentials) { all = credentials } }''',
  'com.cloudbees.plugins.credentials.impl': """class UsernamePasswordCredentialsImpl {
    List seen
    UsernamePasswordCredentialsImpl($CREDENTIAL, String user, String password) { seen = [id, description, user, password] }
  }""",
  'com.cloudbees.jenkins.plugins.sshcredentials.impl': '''class BasicSSHUserPrivateKey {
    static class DirectEntryPrivateKeySource { String key; DirectEntryPrivateKeySource(String k) { key = k } }
    List seen
    BasicSSHUserPrivateKey(scope, String id, String user, DirectEntryPrivateKeySource source, String phrase, String about) {
      seen = [id, about, user, source.key, phrase]
    }
  }''',
  'org.jenkinsci.plugins.plaincredentials.impl': """
    class StringCredentialsImpl {
      List seen
      StringCredentialsImpl($CREDENTIAL, hudson.util.Secret secret) { seen = [id, description, secret.text] }
    }
    class FileCredentialsImpl {
      List seen
      FileCredentialsImpl($CREDENTIAL, String name, com.cloudbees.plugins.credentials.SecretBytes bytes) {
        seen = [id, description, name, bytes.text]
      }
    }""",
]
def compiled = new File(args[0])
def unit = new CompilationUnit(new CompilerConfiguration(targetDirectory: compiled))
classes.each { name, source -> unit.addSource(name + '.groovy', "package $name\n$source".toString()) }
unit.compile()
def loader = new GroovyClassLoader(getClass().classLoader)
loader.addClasspath(compiled.path)
def jenkins = loader.loadClass('jenkins.model.Jenkins')

// Records each call of the DSL as a key of a map.
class Recorder {
  Map calls = [:]
  def methodMissing(String name, arguments) {
    calls[name] = arguments[0] instanceof Closure ? record(arguments[0]) : arguments[0]
  }
  static Map record(Closure block) {
    def recorder = new Recorder()
    if (block != null) {
      block.delegate = recorder
      block.resolveStrategy = Closure.DELEGATE_FIRST
      block.call()
    }
    recorder.calls
  }
}

def input = new JsonSlurperClassic().parseText(System.in.getText('UTF-8'))
input.existing.each { jenkins.items[it] = new Object() }
def defined = [:]
def dsl = ['folder', 'pipelineJob', 'multibranchPipelineJob'].collectEntries { type ->
  [type, { String name, Closure block = null ->
    defined[name] = [type: type] + Recorder.record(block)
    if (type == 'folder') { jenkins.items.get(name, loader.loadClass('com.cloudbees.hudson.plugins.folder.Folder').newInstance()) }
  }]
}
input.scripts.each { new GroovyShell(loader, new Binding(dsl + [out: System.err])).evaluate((String) it) }

def providers = loader.loadClass('hudson.ExtensionList').all
println JsonOutput.toJson([
  items: defined,
  providers: providers.size(),
  runsAs: input.jobs.collectEntries { name ->
    [name, providers[0].authenticators[0].authenticate2(loader.loadClass('hudson.model.Job').newInstance(fullName: name)).name]
  },
  credentials: jenkins.items.findAll { it.value.class.simpleName == 'Folder' }.collectEntries { name, folder ->
    [name, folder.getProperties().all.collectMany { it.domains[0].all*.seen }]
  },
])
