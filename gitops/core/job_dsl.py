"""The Job DSL scripts that a cell runs.

They run as SYSTEM, so their Groovy is fixed. A tenant's text arrives as base64 of JSON, and all that
is written into the source is names of Teams and clouds, which are DNS labels. No script may hold a dollar
sign and a brace together, since JCasC would replace it.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence

from gitops.core.content import Job
from gitops.core.jobs import folders_of
from gitops.model import names
from gitops.model.team import Team

# A string constant in a class file holds at most 65,535 bytes.
_CHUNK = 60_000

_TENANT = """\
import hudson.model.User
import hudson.security.HudsonPrivateSecurityRealm
import jenkins.model.Jenkins

def encoded = [%(chunks)s].join('')
def tenant = new groovy.json.JsonSlurperClassic().parseText(new String(encoded.decodeBase64(), 'UTF-8'))

// Builds run as this user. Jenkins's own user database impersonates only a user with a password.
def builder = User.getById('%(user)s', true)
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

if (mayDefine('%(team)s', 'Folder')) {
  folder('%(team)s') {
    displayName(tenant.displayName)
    properties { kubernetes { permittedClouds([%(clouds)s]) } }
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
"""

# Job DSL adds a folder's earlier credentials to those it is given, so it could not remove or rotate
# one. This sets the folder's store directly.
_CREDENTIALS = """\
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

def encoded = [%(chunks)s].join('')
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
    println('varroa-gitops: Jenkins refused the credential ' + entry.id + ' of %(team)s')
  }
}
def folder = Jenkins.get().getItemByFullName('%(team)s')
if (folder instanceof AbstractFolder) {
  def domains = [new DomainCredentials(Domain.global(), credentials)] as DomainCredentials[]
  folder.getProperties().removeAll(FolderCredentialsProperty)
  folder.addProperty(new FolderCredentialsProperty(domains))
  folder.save()
}
"""

# The authorize-project plugin sets an identity for each job, and cannot do so for the branch jobs
# of a multibranch pipeline. This sets it from the folder instead, and so covers every job.
BUILD_IDENTITY = """\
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
      def user = path.size() > 1 ? User.getById('%(user)s' + path[0], false) : null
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
""".replace("%(user)s", names.build_user(""))


def tenant_script(team: Team, jobs: Sequence[Job], shared_clouds: Sequence[str]) -> str:
    """The tenant's folder, which alone may use its cloud, and the jobs in it."""
    data = {
        "displayName": team.spec.display_name or team.name,
        "folders": sorted({f"{team.name}/{folder}" for job in jobs for folder in folders_of(job.name)}),
        "jobs": [_job(team, job) for job in jobs],
    }
    clouds = ", ".join(f"'{name}'" for name in (team.name, *shared_clouds))
    return _TENANT % {
        "chunks": _encoded(data),
        "team": team.name,
        "clouds": clouds,
        "user": names.build_user(team.name),
    }


def credentials_script(team: str, credentials: Sequence[Mapping[str, str]]) -> str:
    """Makes these the only credentials of the tenant's folder, which an earlier script has defined."""
    return _CREDENTIALS % {"chunks": _encoded(credentials), "team": team}


def _encoded(data: object) -> str:
    encoded = base64.b64encode(json.dumps(data, separators=(",", ":")).encode()).decode()
    return ", ".join(f"'{encoded[start : start + _CHUNK]}'" for start in range(0, len(encoded), _CHUNK))


def _job(team: Team, job: Job) -> dict[str, str]:
    name = f"{team.name}/{job.name}"
    # A branch source whose id changes loses its branches' history.
    return job.to_json() | {"name": name, "id": hashlib.sha256(name.encode()).hexdigest()[:32]}
