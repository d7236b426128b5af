package varroa

import hudson.model.Action
import hudson.model.BooleanParameterValue
import hudson.model.Cause
import hudson.model.CauseAction
import hudson.model.Job
import hudson.model.ParametersAction
import hudson.model.ParametersDefinitionProperty
import hudson.model.Queue
import hudson.model.SimpleParameterDefinition
import hudson.model.StringParameterValue
import hudson.triggers.TimerTrigger
import java.lang.ref.WeakReference
import jenkins.model.Jenkins

/** Does what one question asks of one tenant. Any of it may be asked again, and then has no further effect. */
class Orders {
  private static final int MOST_DONE = 1_000, MOST_FLOORS = 4_000, BUILDS_TO_CHECK = 10
  private static final long SHARE_MILLIS = 300
  private static final long HOUR = 3_600_000, LOOK_BACK = 7 * 24 * HOUR

  Ledger ledger
  Map<String, Map> vetoes

  Map answer(Map asked) {
    Map told = [:]
    if (asked.verify) {
      long now = System.currentTimeMillis()
      told = [probe: ledger.probe, hourly: Schedules.minutes(ledger.team, 'TZ=UTC\nH * * * *', now - HOUR, now).size()]
    } else if (asked.epoch == ledger.epoch) {
      giveNumbers(asked.floors ?: [:], asked.first ?: 1, asked.release ?: 0)
      told.outcomes = (asked.orders ?: []).collectEntries { [it.id, carryOut(it)] }.findAll { it.value }
      told.due = inTime(asked.schedules) { due(it, asked.grace) }
      told.read = inTime(asked.read) { read(it.job, it.number) }
    }
    told + ledger.report(asked.epoch, asked.cursor ?: 0)
  }

  /** As many as the tenant's share of time allows, and at least one. */
  static List inTime(List asked, Closure answer) {
    long until = System.currentTimeMillis() + SHARE_MILLIS
    List answers = []
    for (each in (asked ?: [])) {
      answers << answer(each)
      if (System.currentTimeMillis() > until) {
        break
      }
    }
    answers
  }

  void giveNumbers(Map<String, Integer> floors, int first, long release) {
    synchronized (ledger) {
      if (ledger.floors.size() > MOST_FLOORS) {
        ledger.floors.keySet().retainAll(ledger.floors.keySet().take(MOST_FLOORS) as Set)
      }
      floors.each { name, floor -> ledger.floors.put(name, Math.max(floor, ledger.floorOf(name))) }
      ledger.first = Math.max(first, ledger.first)
      if (release && release == ledger.waitingSince) {
        ledger.release(false)
      }
      if (floors || first > 1) {
        ledger.save()
      }
    }
  }

  /** A build that is not there has no time. */
  Map read(String name, int number) {
    def run = ledger.jobNamed(name)?.getBuildByNumber(number)
    run == null ? [job: name, number: number] : BuildNotes.of(run, name, !run.building)
  }

  /** The scheduled minutes that are older than the grace, and the next one at which it is worth asking again. */
  Map due(Map asked, long grace) {
    long until = System.currentTimeMillis() - grace
    Job job = ledger.jobNamed(asked.job)
    if (!hasSchedule(job, asked.spec)) {
      return [job: asked.job, spec: asked.spec, until: asked.after, next: until + 5 * Schedules.MINUTE]
    }
    long after = Math.max((long) asked.after, until - LOOK_BACK)
    synchronized (ledger) {
      after = Math.max(after, (long) (ledger.marks.get(asked.job) ?: 0))
    }
    List<Long> minutes = Schedules.minutes(job.fullName, asked.spec, after, until + HOUR)
    List<Long> past = minutes.findAll { it <= until }
    [job: asked.job, spec: asked.spec, until: until, count: past.size(), newest: past.max() ?: 0, next: minutes.find { it > until } ?: until + HOUR]
  }

  static boolean hasSchedule(Job job, String spec) { job != null && Schedules.of(job) in [spec, ''] }

  /** Null if it cannot be done yet, as while a scan has still to make the job. */
  String carryOut(Map order) {
    synchronized (ledger) {
      if (order.id in ledger.done) {
        return 'done'
      }
      Job job = ledger.jobNamed(order.job)
      if (job == null || ledger.role != 'home' || (!order.minute && hasRetryLike(job, order))) {
        return null
      }
      List actions = order.minute ? backstop(job, order) : retry(job, order)
      if (actions == null || !job.isBuildable()) {
        return 'refused'
      }
      // It is on disk first. A crash here loses the build, where the other order could run it twice.
      ledger.done << order.id
      if (ledger.done.size() > MOST_DONE) {
        ledger.done.remove(0)
      }
      ledger.save()
      boolean isQueued = false
      Queue.withLock({
        // The timer is noted under this lock too, so it either has come by now or will be refused.
        if (!order.minute || !ledger.hasTimerFired(order.job, order.minute)) {
          isQueued = job.scheduleBuild2(0, actions as Action[]) != null
        }
      } as Runnable)
      isQueued ? 'done' : 'refused'
    }
  }

  List backstop(Job job, Map order) {
    long minute = order.minute
    boolean isCovered = (ledger.marks.get(order.job) ?: 0) >= minute || ledger.hasTimerFired(order.job, minute)
    if (isCovered || !hasSchedule(job, order.spec) || hasTimerBuild(job, minute)) {
      return null
    }
    long horizon = System.currentTimeMillis() + 24 * HOUR
    long next = Schedules.minutes(job.fullName, order.spec, minute, horizon)[0] ?: horizon
    vetoes.put(job.fullName, [job: new WeakReference(job), spec: order.spec, until: next, mayOweMore: true])
    ledger.marks.put(order.job, minute)
    String when = new Date(minute).format("yyyy-MM-dd HH:mm 'UTC'", TimeZone.getTimeZone('UTC'))
    [new CauseAction([new TimerTrigger.TimerTriggerCause(), new Cause.RemoteCause(BuildNotes.SENDER, 'the missed run of ' + when)])]
  }

  /** The ledger may not have been saved between the timer and a crash. */
  static boolean hasTimerBuild(Job job, long minute) {
    def isTimers = { it != null && BuildNotes.causesOf(it).any { cause -> cause instanceof TimerTrigger.TimerTriggerCause } }
    if (Jenkins.get().queue.items.any { it.task.is(job) && isTimers(it) }) {
      return true
    }
    int newest = job.nextBuildNumber - 1
    for (int number = newest; number > Math.max(0, newest - BUILDS_TO_CHECK); number--) {
      def run = job.getBuildByNumber(number)
      if (run != null && run.timeInMillis < minute) {
        break
      }
      if (isTimers(run)) {
        return true
      }
    }
    false
  }

  /** Jenkins merges a request into a queued one with the same parameters, so two lost builds would get one retry. */
  static boolean hasRetryLike(Job job, Map order) {
    Jenkins.get().queue.items.findAll { it.task.is(job) && BuildNotes.isRetry(it) }.any { item ->
      def queued = item.getActions().find { it instanceof ParametersAction }
      (order.parameters ?: [:]).every { name, value -> queued?.getParameter(name)?.value?.toString() == value.toString() }
    }
  }

  /** A job that is new here has no parameters until its Jenkinsfile has run, so each is named as safe. */
  static List retry(Job job, Map order) {
    def defined = job.getProperty(ParametersDefinitionProperty)
    Map<String, Object> given = order.parameters ?: [:]
    try {
      List values = given.collect { name, value ->
        def definition = defined?.getParameterDefinition(name)
        if (definition instanceof SimpleParameterDefinition) {
          return definition.createValue(value.toString())
        }
        value instanceof Boolean ? new BooleanParameterValue(name, value) : new StringParameterValue(name, value)
      }
      def cause = new CauseAction(new Cause.RemoteCause(BuildNotes.SENDER, BuildNotes.RETRY + order.number))
      return values ? [cause, new ParametersAction(values, given.keySet())] : [cause]
    } catch (IllegalArgumentException ignored) {
      // The value is no longer one of the parameter's choices.
      return null
    }
  }
}
