"""Numbers, the backstop and retries in a cell's real Groovy, with the controller's decisions and no cluster."""

import json
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from gitops.features.history.record import INTERRUPTED, WANTED, Build, Job, Record, Schedule
from tests.jenkins.stories import API, DEPLOY, cell, edited, give, rest, run, start, tenant, why_waiting
from tests.support.history import Keeper
from tests.support.waiting import eventually

JOB, HOUR = "payments/deploy", 3_600_000
WAITS = "which build numbers this tenant has used"


def known(**jobs):
    return Record(uid="payments-1", jobs=jobs)


def numbers(jenkins, job=JOB):
    rest(jenkins)
    return [build["number"] for build in jenkins.builds(job)]


def hours_ago(hours):
    return int(time.time() * 1000) - hours * HOUR


def daily(hours):
    """Its last minute was so many hours ago, in a zone that is not the cell's."""
    then = datetime.now(ZoneInfo("Asia/Kathmandu")) - timedelta(hours=hours)
    return f"TZ=Asia/Kathmandu\n{then.minute} {then.hour} * * *", then


def sets(spec):
    return f"properties([pipelineTriggers([cron({json.dumps(spec)})])])"


def test_a_tenant_that_arrives_waits_for_its_numbers_and_then_never_for_the_controller(jenkins):
    files = cell(tenant(jobs=[DEPLOY, API]), deadline=600)
    give(jenkins, files)
    assert jenkins.trigger(JOB)
    why_waiting(jenkins, JOB, WAITS)
    why_waiting(jenkins, "payments/apps/api/main", WAITS)

    branches = {"apps/api/main": Job(next=8), "apps/api/fix%2Flogin": Job(next=30)}
    keeper = Keeper(known(deploy=Job(next=13), **branches))
    keeper.poll(jenkins, 2)
    assert (numbers(jenkins), numbers(jenkins, "payments/apps/api/main")) == ([13], [8])

    # Nobody asks the cell meanwhile.
    jenkins.push(API["repoURL"], dict.fromkeys(["main", "fix/login", "new"], "echo 'hello'"))
    assert jenkins.trigger("payments/apps/api")
    assert [numbers(jenkins, f"payments/apps/api/{each}") for each in ("fix%2Flogin", "new")] == [[30], [1]]
    assert len(keeper.poll(jenkins).builds) == 4
    assert (keeper.results(), keeper.poll(jenkins).builds) == ([(13, "SUCCESS")], [])

    # It leaves, builds elsewhere and returns.
    give(jenkins, cell())
    eventually(lambda: keeper.poll(jenkins).stopped)
    give(jenkins, files)
    assert jenkins.trigger(JOB)
    why_waiting(jenkins, JOB, WAITS)
    Keeper(known(deploy=Job(next=20))).poll(jenkins, 2)
    assert numbers(jenkins) == [13, 20]


def test_builds_go_on_at_the_deadline_and_the_cell_says_so(jenkins):
    give(jenkins, cell(tenant(), deadline=1))
    assert jenkins.trigger(JOB)
    assert numbers(jenkins) == [1]

    keeper = Keeper(known(deploy=Job(next=13)))
    assert keeper.poll(jenkins, 2).late
    assert jenkins.trigger(JOB)
    assert numbers(jenkins) == [1, 13]


def test_a_missed_minute_is_fired_once_and_a_late_timer_is_refused(jenkins):
    give(jenkins, cell(tenant()))
    spec, minute = daily(hours=2)
    run(jenkins, JOB, sets(spec))
    keeper = Keeper()
    keeper.poll(jenkins, 3)
    assert (keeper.record.jobs["deploy"].schedule.spec, numbers(jenkins)) == (spec, [1])

    keeper.last_heard("deploy", hours_ago(30))
    keeper.poll(jenkins, 2)
    ordered = keeper.record
    assert [order.minute for order in ordered.orders] == [int(minute.timestamp() // 60 * 60_000)]
    keeper.poll(jenkins)
    assert (keeper.record.orders, keeper.record.jobs["deploy"].schedule.missed) == ((), 2)
    assert numbers(jenkins) == [1, 2]

    # A leader that died before it stored the outcome, and one whose record is older still.
    Keeper(ordered).poll(jenkins, 3)
    keeper.last_heard("deploy", hours_ago(30))
    keeper.poll(jenkins, 3)
    jenkins.tick(minute)
    assert numbers(jenkins) == [1, 2]
    assert jenkins.builds(JOB)[1]["causes"] == ["TimerTriggerCause", "RemoteCause"]


def test_a_timer_that_comes_before_the_order_or_a_disabled_job_owes_nothing(jenkins):
    give(jenkins, cell(tenant(jobs=[DEPLOY, DEPLOY | {"name": "off"}])))
    for job in (JOB, "payments/off"):
        run(jenkins, job, sets("H * * * *"))
    keeper = Keeper()
    keeper.poll(jenkins)
    jenkins.command("disable", "payments/off")
    for job in ("deploy", "off"):
        keeper.last_heard(job, hours_ago(3))
    keeper.poll(jenkins, 2)
    assert [order.job for order in keeper.record.orders] == ["deploy"]

    assert jenkins.trigger(JOB, "timer")
    rest(jenkins)
    assert list(keeper.poll(jenkins).outcomes.values()) == ["refused"]
    assert (numbers(jenkins), numbers(jenkins, "payments/off")) == ([1, 2], [1])


def test_a_schedule_from_jobs_yaml_is_made_up_for_on_a_cell_where_the_job_never_ran(jenkins):
    spec = daily(hours=2)[0]
    give(jenkins, cell(tenant(jobs=[DEPLOY | {"triggers": {"cron": spec}}]), deadline=600))
    keeper = Keeper(known(deploy=Job(next=5, schedule=Schedule(spec, hours_ago(3)))))
    keeper.poll(jenkins, 6)
    assert (numbers(jenkins), keeper.record.jobs["deploy"].schedule.missed) == ([5], 1)


def test_a_jenkinsfiles_schedule_follows_its_job_and_only_the_home_fires_it(jenkins):
    files = cell(tenant(), deadline=600)
    give(jenkins, edited(files, role="active"))
    keeper = Keeper(known(deploy=Job(next=5, schedule=Schedule(daily(hours=2)[0], hours_ago(3)))))
    keeper.poll(jenkins, 4)
    assert numbers(jenkins) == []

    give(jenkins, files)
    eventually(lambda: keeper.poll(jenkins) and numbers(jenkins) == [5])
    # This Jenkinsfile sets none.
    eventually(lambda: keeper.poll(jenkins) and keeper.record.jobs["deploy"].schedule is None)


def test_a_secret_parameter_stays_in_the_cell_and_a_retry_has_the_plain_ones(jenkins):
    give(jenkins, cell(tenant(jobs=[DEPLOY, DEPLOY | {"name": "secret"}, DEPLOY | {"name": "new"}])))
    plain = "string(name: 'TAG'), booleanParam(name: 'DRY')"
    run(jenkins, JOB, f"properties([parameters([{plain}])])")
    run(jenkins, "payments/secret", f"properties([parameters([{plain}, password(name: 'KEY')])])")
    jenkins.push(DEPLOY["repoURL"], {"main": "hold 'run'"})
    keeper = Keeper()
    with jenkins.holding("run"):
        assert jenkins.trigger_with(JOB, TAG="${v1}", DRY="true")
        assert jenkins.trigger_with("payments/secret", TAG="s3cret-too", KEY="s3cret")
        eventually(lambda: len(jenkins.seen("held")) == 2)
        jenkins.command("checkout", JOB, "ab" * 20)
        assert "s3cret" not in json.dumps(jenkins.topic("history", {"tenants": [keeper.question()]}))
        keeper.poll(jenkins)
        kept = [keeper.record.jobs[job].builds[0].parameters for job in ("deploy", "secret")]
        assert kept == [{"TAG": "${v1}", "DRY": True}, None]
    rest(jenkins)
    keeper.poll(jenkins)
    ended = keeper.record.jobs["deploy"].builds[0]
    assert (ended.result, ended.commit, ended.parameters) == ("SUCCESS", "ab" * 20, None)

    lost = Build(7, hours_ago(1), "lost", INTERRUPTED, parameters=kept[0], retry=WANTED)
    keeper.record = keeper.record.with_jobs({"new": Job(8, (lost,))})
    keeper.poll(jenkins)
    ordered = keeper.record
    keeper.poll(jenkins)
    rest(jenkins)
    Keeper(ordered).poll(jenkins, 3)
    assert (numbers(jenkins, "payments/new"), jenkins.parameters("payments/new", 8)) == ([8], kept[0])
    keeper.poll(jenkins)
    assert keeper.record.jobs["new"].builds[0].again


def test_a_crash_loses_no_build_and_an_upgraded_cell_neither_waits_nor_reads_all_its_builds(stopped):
    jenkins, keeper = stopped, Keeper(rehydrateBuilds=2, interruptedRetry="automatic")
    jenkins.put(cell(tenant()))
    assert jenkins.start() is None
    jenkins.loaded()
    spec, minute = daily(hours=2)
    for _ in range(4):
        run(jenkins, JOB, sets(spec))
    jenkins.tick(minute.astimezone(UTC))
    rest(jenkins)
    with jenkins.holding("run") as held:
        start(jenkins, JOB, "hold 'run'")
        held()
        keeper.poll(jenkins)
        jenkins.kill()
    # The queue was last saved with that build in it.
    (jenkins.home / "queue.xml").unlink()
    # As under a release that kept no ledger, which also loses the note that the timer has fired.
    (jenkins.home / "jobs/payments/varroa-history.json").unlink()
    jenkins.put(cell(tenant(), deadline=600))
    assert jenkins.start() is None
    jenkins.loaded()
    assert jenkins.trigger(JOB)
    assert numbers(jenkins) == [1, 2, 3, 4, 5, 6, 7]

    keeper.last_heard("deploy", hours_ago(3))
    keeper.poll(jenkins, 4)
    assert keeper.results() == [(7, "SUCCESS"), (6, "SUCCESS"), (5, "SUCCESS")]
    assert (numbers(jenkins)[-1], keeper.record.orders) == (7, ())
    assert not {f"{JOB}#{number}" for number in (1, 2, 3)} & set(jenkins.seen("read"))
    assert jenkins.seen("errors") == []


def test_the_least_numbers_outlast_a_restart_with_no_controller(stopped):
    jenkins, files = stopped, cell(tenant(jobs=[API]), deadline=600)
    jenkins.put(files)
    assert jenkins.start() is None
    jenkins.loaded()
    record = Record(uid="payments-1", jobs={"apps/api/old": Job(next=900)}, first=500)
    Keeper(record).poll(jenkins, 3)
    assert numbers(jenkins, "payments/apps/api/main") == [500]

    assert jenkins.restart() is None
    jenkins.loaded()
    jenkins.push(API["repoURL"], dict.fromkeys(["main", "old", "new"], "echo 'hello'"))
    assert jenkins.trigger("payments/apps/api")
    assert [numbers(jenkins, f"payments/apps/api/{each}") for each in ("old", "new")] == [[900], [500]]


def test_after_a_return_the_timer_and_the_backstop_mean_the_same_minute_by_h(stopped):
    jenkins, spec, names = stopped, "H * * * *", ("a", "b", "c")
    files = cell(tenant(jobs=[DEPLOY | {"name": name, "triggers": {"cron": spec}} for name in names]))
    jenkins.put(files)
    assert jenkins.start() is None
    jenkins.loaded()
    give(jenkins, cell())
    # Jenkins now derives H from the name under which the folder was set aside.
    assert jenkins.restart() is None
    jenkins.loaded()
    give(jenkins, files)

    keeper = Keeper()
    eventually(lambda: keeper.poll(jenkins).role == "home")
    schedules = [{"job": name, "spec": spec, "after": hours_ago(0)} for name in names]
    for schedule in schedules:
        asked = keeper.question() | {"schedules": [schedule], "grace": 0}
        [due] = jenkins.topic("history", {"tenants": [asked]})["tenants"]["payments"]["due"]
        jenkins.tick(datetime.fromtimestamp(due["next"] / 1000, UTC))
        assert numbers(jenkins, f"payments/{due['job']}")[:1] == [1]
