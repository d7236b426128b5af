package varroa

import com.cloudbees.hudson.plugins.folder.Folder
import com.cloudbees.hudson.plugins.folder.computed.DefaultOrphanedItemStrategy
import hudson.model.Cause
import hudson.model.Item
import hudson.model.Items
import hudson.plugins.git.BranchSpec
import hudson.plugins.git.GitSCM
import hudson.plugins.git.UserRemoteConfig
import jenkins.branch.BranchSource
import jenkins.plugins.git.GitSCMSource
import jenkins.plugins.git.traits.BranchDiscoveryTrait
import org.jenkinsci.plugins.workflow.cps.CpsScmFlowDefinition
import org.jenkinsci.plugins.workflow.job.WorkflowJob
import org.jenkinsci.plugins.workflow.multibranch.WorkflowBranchProjectFactory
import org.jenkinsci.plugins.workflow.multibranch.WorkflowMultiBranchProject

/**
 * The jobs of one tenant. They are changed through their setters, and never through XML: a create from XML that fails
 * deletes the item's directory, and an update from XML drops what the Jenkinsfile has set and starts a scan.
 */
class Jobs {
  Folder folder
  /** False on a standby or draining cell. */
  boolean mayRun
  String deleteAfterDays
  Failures failures

  /** Unless the list is complete, a job that is not in it may only have been misspelt, and is not removed. */
  void apply(List<Map> entries, boolean isComplete, Item probe) {
    entries.each { entry -> failures.attempt('job ' + entry.name) { define(entry) } }
    // Jenkins finds an item in any letter case.
    Set listed = new TreeSet(String.CASE_INSENSITIVE_ORDER)
    listed.addAll(entries.collect { it.name })
    for (job in Retirement.jobsIn(folder)) {
      String name = job.fullName.substring(folder.name.length() + 1)
      if (!listed.contains(name) && !job.is(probe)) {
        def unlisted = job
        failures.attempt('job ' + name) { isComplete ? remove(unlisted) : keep(unlisted) }
      }
    }
  }

  void define(Map entry) {
    List<String> path = entry.name.tokenize('/')
    def parent = path.init().inject(folder) { above, name -> obtain(above, name, Folder) }
    def job = obtain(parent, path.last(), entry.branch ? WorkflowJob : WorkflowMultiBranchProject)
    Record.write(job, Record.read(job).findAll { it.key != 'removedAt' })
    if (!mayRun) {
      Retirement.disable(job)
    }
    boolean hasChanged = entry.branch ? definePipeline(job, entry) : defineMultibranch(job, entry)
    boolean wasEnabled = mayRun && Retirement.enable(job)
    if (!entry.branch && (hasChanged || wasEnabled)) {
      job.scheduleBuild(new Cause.RemoteCause('varroa-gitops', 'the job is new here, or has changed'))
    }
  }

  void remove(Item job) {
    long since = markRemoved(job)
    Retirement.deleteIfExpired(job, since, deleteAfterDays)
  }

  void keep(Item job) {
    mayRun && !Record.read(job).removedAt ? Retirement.enable(job) : Retirement.disable(job)
  }

  /** The item of that name and type. One of another type is set aside with its history. */
  static Item obtain(parent, String name, Class type) {
    def item = parent.getItem(name)
    if (item != null && item.getClass() != type) {
      Retirement.jobsIn(item).each { markRemoved(it) }
      if (!Retirement.isIdle(item)) {
        throw new NotYet("$item.fullName changes its type once its builds have ended")
      }
      Retirement.setAside(item, 'replaced')
      item = null
    }
    item ?: create(parent, name, type)
  }

  static Item create(parent, String name, Class type) {
    // Creating it would overwrite the configuration of an item that Jenkins could not load.
    if (new File(parent.rootDir, "jobs/$name/config.xml").exists()) {
      throw new Refusal("$name is on disk, and Jenkins has not loaded it; the log of its last start says why")
    }
    parent.createProject(type, name)
  }

  /** A value that cannot be written as XML would fail every later save of the item that it was given to. */
  static <T> T storable(T value) {
    Items.XSTREAM2.toXML(value)
    value
  }

  static long markRemoved(Item job) {
    Map record = [removedAt: System.currentTimeMillis()] + Record.read(job)
    Record.write(job, record)
    Retirement.disable(job)
    record.removedAt
  }

  static boolean definePipeline(WorkflowJob job, Map entry) {
    def remote = new UserRemoteConfig(entry.repoURL, null, null, entry.credentialsId)
    def scm = new GitSCM([remote], [new BranchSpec(entry.branch)], null, null, [])
    def wanted = new CpsScmFlowDefinition(scm, entry.scriptPath)
    if (essenceOf(job.definition) == essenceOf(wanted)) {
      return false
    }
    job.setDefinition(storable(wanted))
    // The setter saves too, but hides a failure.
    job.save()
    true
  }

  static List essenceOf(definition) {
    if (!(definition instanceof CpsScmFlowDefinition && definition.scm instanceof GitSCM)) {
      return null
    }
    def remotes = definition.scm.userRemoteConfigs.collect { [it.url, it.credentialsId ?: null] }
    [definition.scriptPath, remotes, definition.scm.branches.collect { it.name }]
  }

  static boolean defineMultibranch(WorkflowMultiBranchProject job, Map entry) {
    def sources = job.getSCMSources().collect { it instanceof GitSCMSource ? [it.id, it.remote, it.credentialsId ?: null] : [] }
    def present = job.projectFactory
    boolean hasScriptPath = present instanceof WorkflowBranchProjectFactory && present.scriptPath == entry.scriptPath
    if (hasScriptPath && sources == [[entry.id, entry.repoURL, entry.credentialsId]]) {
      return false
    }
    def source = new GitSCMSource((String) entry.repoURL)
    source.setId(entry.id)
    source.setCredentialsId(entry.credentialsId)
    source.setTraits([new BranchDiscoveryTrait()])
    def factory = new WorkflowBranchProjectFactory()
    factory.setScriptPath(entry.scriptPath)
    storable([source, factory])
    // By default a scan deletes the history of each branch that has gone.
    job.setOrphanedItemStrategy(new DefaultOrphanedItemStrategy(false, -1, -1))
    job.setProjectFactory(factory)
    job.setSourcesList([new BranchSource(source)])
    job.save()
    true
  }
}
