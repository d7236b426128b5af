package varroa

import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import hudson.model.Item
import hudson.model.Job
import hudson.model.Run
import hudson.util.TextFile
import java.util.concurrent.ConcurrentHashMap
import jenkins.model.Jenkins

/**
 * One tenant's build numbers, schedules and latest builds on this cell. What has to outlast a restart is in a file in
 * the tenant's folder. The queue and the builds call only `whyWaits`, `touch` and `note`, which never wait for the disk.
 */
class Ledger {
  private static final int MOST_JOBS = 2_000, MOST_BUILDS = 300
  private static final long SCAN_MILLIS = 5_000, SETTLE_MILLIS = 1_000, LATE_MILLIS = 86_400_000
  // The throwaway job of `cell verify` is not reported. It is given a number as a job that has moved would be.
  private static final String PROBE = 'varroa-verify-[0-9]+'
  private static final int PROBE_NUMBER = 42

  final Item folder
  final String team, uid
  /** A cursor, and a command, is good only for the ledger that it was made for. */
  final String epoch = UUID.randomUUID().toString()
  /** By job, the least number that its next build may have, until the job has been given that. */
  final Map<String, Integer> floors = new ConcurrentHashMap<>()
  /** The least number of any job. It rises when a cell is lost, which may have built jobs that it never reported. */
  volatile int first
  /** By job, the time up to which its schedule owes no build. */
  final Map<String, Long> marks = [:]
  /** The latest orders that were carried out. */
  final List<String> done = []
  /** Whether the floors hold all that the tenant has built elsewhere. */
  volatile boolean isSynced
  volatile String role
  volatile long roleSince
  volatile Map probe
  long waitingSince, lateAt

  private final Map<String, Long> timers
  private final Map<String, String> schedules = [:]
  /** Jobs that have a number from elsewhere, and whose Jenkinsfile has not run here. */
  private final Set<String> carried = ConcurrentHashMap.newKeySet()
  private final Set<Job> touched = ConcurrentHashMap.newKeySet()
  /** Each entry is a place in the order of changes, and what is reported. `builds` is the lock for both. */
  private final Map<String, List> jobs = [:], builds = [:]
  private long count, dropped, nextScan, scannedAt
  private volatile Long deadlineSeconds
  private boolean isChanged
  private String written

  Ledger(Item folder, String team, String uid, Map<String, Long> timers) {
    this.folder = folder
    this.team = team
    this.uid = uid
    this.timers = timers
    Map saved = read(folder)
    // A folder with builds and no file is from before there were ledgers, and has its history.
    isSynced = saved ? saved.isSynced : folder.allJobs.any { it.nextBuildNumber > 1 }
    waitingSince = saved.waitingSince ?: 0
    lateAt = saved.lateAt ?: 0
    first = saved.first ?: 1
    floors.putAll(saved.floors ?: [:])
    marks.putAll(saved.marks ?: [:])
    schedules.putAll(saved.schedules ?: [:])
    carried.addAll(saved.carried ?: [])
    done.addAll(saved.done ?: [])
  }

  static TextFile fileOf(Item folder) { new TextFile(new File(folder.rootDir, 'varroa-history.json')) }

  /** With a file that cannot be read, the tenant asks for its numbers again. */
  static Map read(Item folder) {
    try {
      return fileOf(folder).exists() ? new JsonSlurperClassic().parseText(fileOf(folder).read()) : [:]
    } catch (Exception ignored) {
      return [isSynced: false]
    }
  }

  static void markLeft(Item folder) {
    Map saved = read(folder)
    if (Record.read(folder).team && (saved.isSynced != false || saved.waitingSince)) {
      fileOf(folder).write(JsonOutput.toJson(saved + [isSynced: false, waitingSince: 0]))
    }
  }

  synchronized void save() {
    String text = JsonOutput.toJson(
      isSynced: isSynced, waitingSince: waitingSince, lateAt: lateAt, first: first,
      floors: floors, marks: marks, schedules: schedules, carried: carried, done: done,
    )
    isChanged = false
    if (text != written && folder.rootDir.exists()) {
      fileOf(folder).write(text)
      written = text
    }
  }

  boolean isActive() { role in ['home', 'active'] }

  String nameOf(Job job) { job.fullName.substring(folder.name.length() + 1) }

  Job jobNamed(String name) {
    def found = Jenkins.get().getItemByFullName(folder.name + '/' + name)
    found instanceof Job ? found : null
  }

  /** A controller that gives no deadline gives no numbers either, so nothing waits for it. */
  synchronized void assign(String newRole, Number seconds) {
    if (newRole != role) {
      role = newRole
      roleSince = System.currentTimeMillis()
    }
    deadlineSeconds = seconds?.longValue()
    isSynced = active && (isSynced || seconds == null)
    waitingSince = active && !isSynced ? waitingSince ?: System.currentTimeMillis() : 0
    nextScan = 0
    isChanged = true
  }

  synchronized void release(boolean isLate) {
    lateAt = isLate ? System.currentTimeMillis() : 0
    waitingSince = 0
    isSynced = isChanged = true
    Jenkins.get().queue.scheduleMaintenance()
  }

  String whyWaits(Job job) {
    String name = nameOf(job)
    if (!isSynced && deadlineSeconds != null && !(name ==~ PROBE)) {
      return 'Waiting for varroa-gitops to say which build numbers this tenant has used, at most until its rehydrateDeadline.'
    }
    if (job.nextBuildNumber >= floorOf(name)) {
      return null
    }
    touch(job)
    'varroa-gitops is giving this job its next build number.'
  }

  int floorOf(String name) { name ==~ PROBE ? PROBE_NUMBER : Math.max(first, floors.get(name) ?: 1) }

  /** Since the job was last looked at. Earlier firings are in `marks`. */
  boolean hasTimerFired(String name, long minute) { (timers.get(team + '/' + name) ?: 0) >= minute }

  void touch(Job job) { touched << job }

  void note(Run run, boolean hasEnded) {
    String name = nameOf(run.parent)
    Map said = BuildNotes.of(run, name, hasEnded)
    if (name ==~ PROBE) {
      // Only its first build has had to wait for a number.
      if (probe?.job != name || probe.number == run.number) {
        probe = said + [wasSeenRunning: !hasEnded || probe?.job == name && probe.wasSeenRunning]
      }
      return
    }
    if (hasEnded) {
      carried.remove(name)
    }
    synchronized (builds) {
      builds.remove(name + '#' + run.number)
      builds.put(name + '#' + run.number, [++count, said])
      if (builds.size() > MOST_BUILDS) {
        dropped = builds.remove(builds.keySet().first())[0]
      }
    }
    touch(run.parent)
  }

  synchronized void step() {
    long now = System.currentTimeMillis()
    if (waitingSince && now - waitingSince >= deadlineSeconds * 1000) {
      release(true)
    }
    if (now >= nextScan) {
      nextScan = now + (now - roleSince < SETTLE_MILLIS ? SETTLE_MILLIS : SCAN_MILLIS)
      scan()
      scannedAt = now
    }
    if (!touched.isEmpty()) {
      touched.toList().each { job ->
        touched.remove(job)
        look(job)
      }
      Jenkins.get().queue.scheduleMaintenance()
    }
    if (isChanged) {
      save()
    }
  }

  void scan() {
    Set<String> present = folder.allJobs.collect { look(it) } as Set
    [marks, schedules]*.keySet()*.retainAll(present)
    carried.retainAll(present)
    synchronized (builds) {
      // A job of that name may come again, as a branch does, and then needs its number.
      (jobs.keySet() - present).each { tell([name: it, next: 1, schedule: role == 'home' ? '' : null]) }
    }
  }

  /** Brings one job up to date, and returns its name. */
  String look(Job job) {
    String name = nameOf(job)
    int floor = floorOf(name)
    synchronized (job) {
      if (job.nextBuildNumber < floor) {
        if (job.nextBuildNumber == 1) {
          carried << name
        }
        job.updateNextBuildNumber(floor)
      }
    }
    isChanged |= (floors.get(name) ?: 1) <= floor && floors.remove(name) != null
    Long fired = timers.remove(team + '/' + name)
    String schedule = role == 'home' ? Schedules.of(job) : null, before = schedules.get(name)
    boolean isAnother = schedule != null && schedule != (before ?: '')
    if (isAnother) {
      schedules.put(name, schedule)
    }
    if (fired || (isAnother && before != null)) {
      marks.put(name, fired && !isAnother ? fired : System.currentTimeMillis())
    }
    isChanged |= fired || isAnother
    // Until its Jenkinsfile has run here, a job with no schedule may still have the one that it had elsewhere.
    boolean isKnown = schedule != null && (schedules.containsKey(name) || (job.nextBuildNumber > 1 && !carried.contains(name)))
    if (!(name ==~ PROBE) && (job.nextBuildNumber > 1 || isKnown)) {
      tell([name: name, next: job.nextBuildNumber, schedule: isKnown ? (schedule == Schedules.OFF ? '' : schedule) : null, mark: marks.get(name) ?: 0])
    }
    name
  }

  void tell(Map said) {
    synchronized (builds) {
      if (jobs.get(said.name)?.getAt(1) != said) {
        jobs.remove(said.name)
        jobs.put(said.name, [++count, said])
        if (jobs.size() > 2 * MOST_JOBS) {
          jobs.keySet().retainAll(jobs.keySet().toList().takeRight(MOST_JOBS) as Set)
        }
      }
    }
  }

  /** What has changed since the cursor. If that is not known, it is all that there is, and `fresh` says so. */
  synchronized Map report(String askedEpoch, long cursor) {
    step()
    synchronized (builds) {
      boolean isFresh = askedEpoch != epoch || cursor < dropped
      def since = { Map entries -> entries.values().findAll { isFresh || it[0] > cursor }.collect { it[1] } }
      [
        uid: uid, epoch: epoch, cursor: count, fresh: isFresh, role: role,
        // A build that left the queue just before the jobs were disabled has its number by now.
        stopped: !active && scannedAt - roleSince >= SETTLE_MILLIS,
        waiting: waitingSince, late: System.currentTimeMillis() - lateAt < LATE_MILLIS, first: first,
        jobs: since(jobs), builds: since(builds),
      ]
    }
  }
}
