"""What goes wrong between the controller and a cell, and how time passes, in the stories that have both."""

import base64
from contextlib import contextmanager
from dataclasses import replace

from gitops.features.history.record import Order
from gitops.features.history.store import record_in
from tests.upgrade.recording import restore

RECORD = "varroa-system/varroa-builds-{}"


def stored(platform, team="payments"):
    return record_in(platform.seen("configmaps", RECORD.format(team)))


def crash(platform):
    """The next controller does not have to wait for the Lease to run out."""
    platform.controller.popen.kill()
    platform.controller.popen.wait()
    platform.api.delete("leases", "varroa-system/varroa-controller")


def rewind(platform, team, time, *jobs):
    """Leaves a record by which the jobs' schedules owe builds from that time on, as after an outage."""
    record = stored(platform, team)
    owing = {
        name: replace(job, schedule=replace(job.schedule, through=time))
        for name in jobs
        for job in [record.jobs[name]]
    }
    _store(platform, team, record.with_jobs(owing))


def leave_a_retry(platform, job, time):
    """Leaves a record as a leader does that dies after it has ordered a retry, and before it stores the outcome."""
    record = stored(platform)
    [copy] = record.copies.values()
    order = Order("a-retry", job, copy.volume, time, number=7)
    _store(platform, "payments", record.but(orders=(*record.orders, order)))


def _store(platform, team, record):
    packed = {"record.json.gz": base64.b64encode(record.pack()).decode()}
    platform.api.patch("configmaps", RECORD.format(team), {"binaryData": packed})


def backdate(platform, team, created):
    found = platform.team(team)
    metadata = found["metadata"] | {"creationTimestamp": created}
    del metadata["resourceVersion"]
    restore(platform, [found | {"metadata": metadata}])


def _in_runtime(jenkins, script):
    runtime = "jenkins.model.Jenkins.get().actions.find { it.urlName == 'varroa-cell' }.@runtime"
    jenkins.command("script", f"def runtime = {runtime}\n{script}")


@contextmanager
def failing(jenkins, topic):
    """The runtime fails on this topic, and goes on with all else."""
    fail = "{ throw new IOException('out of order') }"
    _in_runtime(jenkins, f"runtime.kept.answer = runtime.@topics.put('{topic}', {fail})")
    try:
        yield
    finally:
        if jenkins.request("GET", "/login"):
            _in_runtime(jenkins, f"runtime.onTopic('{topic}', runtime.kept.remove('answer'))")


@contextmanager
def slow_to_look_at_executors(jenkins, until_built):
    """In an answer about limits, the job's first build starts just after the queue has been read."""
    limits = "def limits = runtime.@features.Limits"
    job = f"jenkins.model.Jenkins.get().getItemByFullName('{until_built}')"
    _in_runtime(
        jenkins,
        f"""{limits}
        def take = limits.metaClass.getMetaMethod('takePermits', List)
        limits.metaClass.takePermits = {{ List given ->
          def items = take.invoke(limits, [given] as Object[])
          while (!{job}.getBuildByNumber(1)) {{ Thread.sleep(5) }}
          items
        }}""",
    )
    try:
        yield
    finally:
        _in_runtime(jenkins, f"{limits}\nlimits.metaClass = null")


def wait_longer(jenkins, minutes):
    """Each tenant that waits for its numbers has now waited so much longer."""
    waiting = "runtime.@features.History.ledgers.values().findAll { it.waitingSince }"
    _in_runtime(jenkins, f"{waiting}.each {{ it.waitingSince -= {minutes * 60_000}; it.step() }}")
