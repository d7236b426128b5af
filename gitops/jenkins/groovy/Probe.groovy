package varroa

import hudson.model.Cause
import hudson.model.CauseAction
import hudson.model.queue.Tasks
import jenkins.model.Jenkins
import org.jenkinsci.plugins.workflow.cps.CpsFlowDefinition
import org.jenkinsci.plugins.workflow.job.WorkflowJob

/**
 * The throwaway build of `cell verify`. For its duration the tenant's folder, and that of another tenant, each hold one
 * more credential, with a random value. The build tries both, so no real secret goes near it.
 */
class Probe {
  private static final String MARK = 'varroa-verify: '
  private static final String OWN = 'varroa-verify-own', FOREIGN = 'varroa-verify-foreign'
  private static final String PIPELINE = '''
    def attempt(String what, String id) {
      boolean found = false
      try {
        withCredentials([string(credentialsId: id, variable: 'VALUE')]) { found = true }
      } catch (ignored) {
      }
      echo 'MARK' + what + '=' + found
    }
    node {
      echo 'MARKagent=' + env.NODE_NAME
      attempt('own', 'OWN')
      attempt('foreign', 'FOREIGN')
      attempt('token', 'varroa-cloud-TEAM')
    }
  '''

  WorkflowJob job
  private volatile Map requested
  private volatile Map outcome
  private Map running
  private long lastId

  /** `id` is a time on this cell's clock. Each has to be later than the last, so that a request cannot be replayed. */
  synchronized void request(Map probe, long startedAt) {
    long now = System.currentTimeMillis()
    if (requested == null && probe.id > Math.max(lastId, Math.max(startedAt, now - 60_000)) && probe.id <= now) {
      lastId = probe.id
      requested = probe
      outcome = [id: probe.id, done: false]
    }
  }

  Map result() { outcome }

  List<Map> credentialsFor(String team) {
    String id = running == null ? null : [(running.team): OWN, (running.other): FOREIGN].get(team)
    id ? [[kind: 'secretText', id: id, description: 'cell verify', secret: running.secret]] : []
  }

  /** Takes the probe one step further. Returns whether the folders' credentials have to change for it. */
  boolean step(Given given) {
    if (requested == null) {
      return false
    }
    if (running == null) {
      running = requested + [secret: UUID.randomUUID().toString(), until: System.currentTimeMillis() + requested.seconds * 1000L]
      return true
    }
    try {
      if (running.isOver) {
        // The pass after the last step has taken the credentials away.
        outcome += [done: true]
        running = requested = null
      } else if (job == null) {
        begin(given)
      } else {
        return finishIfOver()
      }
      return false
    } catch (Throwable error) {
      outcome += [error: Failures.describe(error)]
      return end()
    }
  }

  void begin(Given given) {
    if (!given.hasTenant(running.team)) {
      throw new Refusal("the cell has no tenant $running.team")
    }
    String script = PIPELINE.replace('MARK', MARK).replace('OWN', OWN).replace('FOREIGN', FOREIGN).replace('TEAM', running.team)
    job = Jobs.create(Jenkins.get().getItem(running.team), "varroa-verify-$running.id", WorkflowJob)
    job.setDefinition(new CpsFlowDefinition(script, true))
    outcome += [user: Tasks.getAuthenticationOf2(job).name]
    if (job.scheduleBuild2(0, new CauseAction(new Cause.RemoteCause('varroa-gitops', 'cell verify'))) == null) {
      throw new Refusal('Jenkins did not queue the build')
    }
  }

  boolean finishIfOver() {
    def build = job.lastBuild
    if ((build == null || build.logUpdated) && System.currentTimeMillis() < running.until) {
      return false
    }
    List<String> log = build?.getLog(200) ?: []
    def marked = log.findAll { it.contains(MARK) }.collect { it.substring(it.indexOf(MARK) + MARK.length()).trim() }
    outcome += [
      saw: marked.collectEntries { it.split('=', 2) as List },
      why: Jenkins.get().queue.items.find { it.task.ownerTask.is(job) }?.why,
      log: log.findAll { !it.contains('[Pipeline]') }.takeRight(5),
    ]
    end()
  }

  boolean end() {
    try {
      if (job != null) {
        Jenkins.get().queue.items.findAll { it.task.ownerTask.is(job) }.each { Jenkins.get().queue.cancel(it.task) }
        Retirement.abortBuilds(job)
        job.delete()
      }
    } catch (Throwable error) {
      outcome += [leftOver: job.fullName + ': ' + Failures.describe(error)]
    }
    job = null
    running.putAll(isOver: true, team: '', other: '')
    true
  }
}
