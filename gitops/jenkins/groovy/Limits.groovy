// Holds the builds of limited jobs in the queue until the controller permits them, and tells it what waits and what runs.
// features/builds/cell_queues.py is the other end.
package varroa

import groovy.json.JsonSlurperClassic
import hudson.model.Job
import hudson.model.Queue
import hudson.model.Run
import hudson.model.queue.CauseOfBlockage
import hudson.model.queue.QueueTaskDispatcher
import hudson.util.TextFile
import java.util.concurrent.ConcurrentHashMap
import jenkins.model.Jenkins
import org.jenkinsci.plugins.workflow.flow.FlowExecutionList

/** One tenant's limits, less their maximums, which only the controller needs. */
class TenantLimits {
  private static final int MOST_REMEMBERED = 50_000

  final String text
  final List<Map> limits
  private final Map<String, List<String>> known = new ConcurrentHashMap<>()

  TenantLimits(String text) {
    this.text = text
    limits = new JsonSlurperClassic().parseText(text).collect { it + [globs: it.jobs.collect { new Glob(it) }] }
  }

  /** The names of those that match. The queue asks about each item again and again. */
  List<String> of(String job) {
    List<String> names = known.get(job)
    if (names == null) {
      if (known.size() >= MOST_REMEMBERED) {
        known.clear()
      }
      names = limits.findAll { limit -> limit.globs.any { it.matches(job) } }*.name
      known.put(job, names)
    }
    names
  }
}

class NoSlot extends CauseOfBlockage {
  List<String> limits
  boolean isControllerSilent

  String getShortDescription() {
    'Waiting for a slot in the concurrency limit' + (limits.size() > 1 ? 's ' : ' ') + limits.join(', ') + '.' +
      (isControllerSilent ? ' The varroa-gitops controller gives out the slots, and has not been heard from lately.' : '')
  }
}

class Limits extends QueueTaskDispatcher {
  private static final long SILENT_MILLIS = 15_000
  private static final int MOST_WAITING = 100, MOST_ACTIVE = 1000

  private runtime
  private volatile Map<String, TenantLimits> rules = [:]
  private volatile long lastAsked
  /** A cell that had jobs before it had this holds nothing until the controller has got through to it once. */
  private volatile boolean isHolding
  private final TextFile holdingMark = new TextFile(new File(Jenkins.get().rootDir, 'varroa-limits'))
  /** A permit holds only until Jenkins restarts, since after a crash it uses a queue item's id again. */
  private String life
  private Set<Long> permits

  void install(runtime) {
    this.runtime = runtime
    runtime.kept.putIfAbsent('life', UUID.randomUUID().toString().substring(24))
    runtime.kept.putIfAbsent('permits', ConcurrentHashMap.newKeySet())
    life = runtime.kept.get('life')
    permits = runtime.kept.get('permits')
    runtime.onLoad { Given given ->
      rules = given.all('limits').collectEntries { team, text ->
        [team, rules.get(team)?.text == text ? rules.get(team) : new TenantLimits(text)]
      }
    }
    runtime.extend(QueueTaskDispatcher, this)
    runtime.onTopic('limits') { Map question -> answer(question) }
    if (holdingMark.exists() || !new File(Jenkins.get().rootDir, 'jobs').list()) {
      beginToHold()
    }
  }

  void beginToHold() {
    isHolding = true
    runtime.support('limits')
    if (!holdingMark.exists()) {
      holdingMark.write('This Jenkins holds the builds of limited jobs until varroa-gitops permits them.\n')
    }
  }

  void step(Given given) {}

  /** A scan is no Job, and neither is a `node` step or what resumes a build. */
  CauseOfBlockage canRun(Queue.Item item) {
    if (!isHolding || !(item.task instanceof Job) || permits.contains(item.id)) {
      return null
    }
    // The job of `cell verify` has a limit of its own, and takes no slot of its tenant's.
    List<String> limits = runtime.isProbe(item.task) ? [Probe.LIMIT] : rules.get(teamOf(item.task))?.of(pathOf(item.task))
    limits ? new NoSlot(limits: limits, isControllerSilent: System.currentTimeMillis() - lastAsked > SILENT_MILLIS) : null
  }

  /** A question that comes again changes nothing: its permits are for items that have had them, and no id returns. */
  Map answer(Map question) {
    // `cell verify` may come by a way that the controller does not have.
    if (question.isTest) {
      return [:]
    }
    lastAsked = System.currentTimeMillis()
    beginToHold()
    // In this order: whatever got past the queue before these rules is then seen, in the queue or on an executor.
    Map<String, TenantLimits> loaded = rules
    List<Queue.Item> items = takePermits(question.teams.values().collectMany { it.permits })
    Set<Long> taken = new HashSet()
    Map<String, List> started = started(taken).groupBy { it.team }
    Map<String, List> queued = items.findAll { !taken.contains(it.id) && !runtime.isProbe(it.task) }.groupBy { teamOf(it.task) }
    Map teams = (loaded.keySet() + question.teams.keySet()).collectEntries { team ->
      [team, describe(loaded.get(team), question.teams.get(team) ?: [:], queued.get(team) ?: [], started.get(team) ?: [])]
    }
    [life: life, teams: teams, now: System.currentTimeMillis()]
  }

  /** Returns the builds in the queue. The lock waits for a round of the queue that is under way. */
  List<Queue.Item> takePermits(List<Map> given) {
    List<Queue.Item> items
    boolean hasNew = false
    Set<Long> offered = given.findAll { it.life == life }.collect { it.queueId as Long } as Set
    Queue.withLock((Runnable) {
      items = Jenkins.get().queue.items.findAll { it.task instanceof Job }
      hasNew = permits.addAll(offered)
      permits.retainAll(new HashSet(items*.id))
    })
    if (hasNew) {
      Jenkins.get().queue.scheduleMaintenance()
    }
    items
  }

  Map describe(TenantLimits limits, Map asked, List<Queue.Item> items, List<Map> started) {
    Set<String> holders = new HashSet(asked.holders ?: [])
    // An item that no dispatcher has held may be on an executor in a moment, with a permit or without.
    List<Map> leaving = items.findAll { permits.contains(it.id) || it instanceof Queue.BuildableItem }.collect { entry(it) }
    List<Map> active = (started + leaving).findAll { limits?.of(it.job) || it.job in holders }
    // One that waits for something else, such as its job's last build, would only sit on a slot.
    List<Map> waiting = items
      .findAll { it instanceof Queue.BlockedItem && !permits.contains(it.id) && it.causeOfBlockage instanceof NoSlot }
      .collect { entry(it) }
      .sort { it.queueId }
    [
      loaded: limits?.limits*.digest ?: [],
      active: active.sort { it.since }.take(MOST_ACTIVE),
      waiting: shortlist(limits, asked, waiting),
      waitingCount: waiting.size(),
    ]
  }

  /** The oldest for each set of limits, so that one long line hides no other, and those that starts are waiting for. */
  static List<Map> shortlist(TenantLimits limits, Map asked, List<Map> waiting) {
    List<List> ranked = waiting.groupBy { limits?.of(it.job) }.values().collectMany { it.take(MOST_WAITING).withIndex() }
    List<Map> oldest = ranked.sort { it[1] }.take(MOST_WAITING).collect { it[0] }
    Map<Long, Map> byId = waiting.collectEntries { [it.queueId, it] }
    Map<String, Map> newest = waiting.collectEntries { [it.job, it] }
    List<Map> ofStarts = (asked.starts ?: []).collect { it.queueId == null ? newest.get(it.job) : byId.get(it.queueId as Long) }
    new ArrayList(new LinkedHashSet(oldest + ofStarts.findAll()))
  }

  /**
   * Every build that has left the queue and has not ended. `taken` gets the ids of the queue items that executors have.
   * A build's own `queueId` will not do for that, since one from before a crash can share it with an item of today.
   */
  List<Map> started(Set<Long> taken) {
    List<Map> found = []
    Set<Run> runs = Collections.newSetFromMap(new IdentityHashMap())
    // One from before a restart may have no executor yet. These are read first, so that one which starts now is found once.
    runs.addAll(FlowExecutionList.get().iterator().collect { it.owner.executable }.findAll { it instanceof Run })
    // An item becomes a build under this lock, so none is seen as both.
    Queue.withLock((Runnable) {
      for (executor in Jenkins.get().computers.collectMany { it.allExecutors }) {
        def work = executor.currentWorkUnit?.context, executable = executor.currentExecutable
        if (work?.task instanceof Job) {
          taken.add(work.item.id)
        }
        if (executable instanceof Run) {
          runs.add(executable)
        } else if (work?.task instanceof Job && !runtime.isProbe(work.task)) {
          found << entry(work.item)
        }
      }
    })
    found + runs.findAll { it.logUpdated && !runtime.isProbe(it.parent) }.collect {
      [team: teamOf(it.parent), job: pathOf(it.parent), number: it.number, queueId: it.queueId, since: it.startTimeInMillis]
    }
  }

  static Map entry(Queue.Item item) {
    [team: teamOf(item.task), job: pathOf(item.task), queueId: item.id, since: item.inQueueSince]
  }

  static String teamOf(Job job) { job.fullName.substring(0, Math.max(0, job.fullName.indexOf('/'))) }

  static String pathOf(Job job) { job.fullName.substring(job.fullName.indexOf('/') + 1) }
}
