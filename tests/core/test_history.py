"""What the controller makes of a cell's answers about a tenant's builds."""

import random
from dataclasses import replace

import pytest

from gitops.features.builds.effects import effects_for
from gitops.features.history import builds, losses, retries
from gitops.features.history.answers import Answer, TenantNews
from gitops.features.history.conversation import Conversation, Situation
from gitops.features.history.record import INTERRUPTED, REFUSED, Build, Job, Order, Record, Schedule
from gitops.features.history.verify import history_steps
from gitops.jenkins.report import NoReport
from gitops.model.team import Pipelines, TeamStatus
from tests.support.history import CELL, Keeper

NOW, NEW = 1_800_000_000_000, "jenkins/lts-2"
RUNNING = {"job": "deploy", "number": 7, "time": NOW, "parameters": {"TAG": "v1"}}
NIGHTLY = {"name": "deploy", "next": 8, "schedule": "@daily"}
MISSES = {
    "job": "deploy",
    "spec": "@daily",
    "until": NOW + 9,
    "next": NOW + 99,
    "count": 3,
    "newest": NOW + 5,
}


def says(volume="first", **news):
    told = {"uid": "payments-1", "epoch": volume, "role": "home"} | news
    return {"volume": volume, "now": NOW, "tenants": {"payments": told}}


def building(build=RUNNING, **pipelines):
    keeper = Keeper(**pipelines)
    keeper.take(says(fresh=True, jobs=[NIGHTLY], builds=[build]))
    return keeper


@pytest.mark.parametrize(
    ("mode", "build", "ordered"),
    [
        ("automatic", RUNNING, [{"TAG": "v1"}]),
        ("manual", RUNNING, []),
        ("automatic", RUNNING | {"parameters": None}, []),
        ("automatic", RUNNING | {"parameters": {"A": "\x01" * 400}}, []),
        ("automatic", RUNNING | {"again": True}, []),
    ],
    ids=["automatic", "manual", "a secret parameter", "too large once it is escaped", "itself a retry"],
)
def test_a_build_that_is_lost_with_its_cell_is_ordered_at_most_once(mode, build, ordered):
    keeper = building(build, interruptedRetry=mode)
    for _ in range(2):
        keeper.restart()
        keeper.take(says("second", fresh=True))
    assert keeper.results() == [(7, INTERRUPTED)]
    assert [order.parameters for order in keeper.record.orders] == ordered


def test_silence_and_a_restart_are_no_loss():
    keeper = building(interruptedRetry="automatic")
    for now in (NOW, NOW + 10**9):
        keeper.record = losses.after_silence(keeper.record, CELL, now, is_active=True)
    keeper.take(says(epoch="restarted", fresh=True))
    assert (keeper.results(), keeper.record.orders, keeper.record.jobs["deploy"].next) == ([(7, None)], (), 8)


def test_an_order_is_sent_only_once_it_is_stored_and_never_to_another_volume():
    keeper = building(interruptedRetry="automatic")
    before = keeper.record
    keeper.take(says("second", fresh=True))
    assert "orders" not in keeper.question(stored=before)
    assert len(keeper.question()["orders"]) == 1

    keeper.take(says("third", fresh=True))
    assert "orders" not in keeper.question()
    assert keeper.record.jobs["deploy"].builds[0].retry == REFUSED


@pytest.mark.parametrize(
    ("settings", "orders", "missed"),
    [({}, [NOW + 5], 3), ({"cronCatchUp": "none"}, [], 3), ({"cronBackstop": False}, [], 0)],
)
def test_of_several_misses_the_newest_is_fired_and_all_are_counted(settings, orders, missed):
    keeper = building(**settings)
    for _ in range(2):
        keeper.take(says(due=[MISSES]))
    assert [order.minute for order in keeper.record.orders] == orders
    assert keeper.record.jobs["deploy"].schedule.missed == missed


def test_the_cell_is_asked_with_the_teams_grace():
    asked = building(cronGrace="90s").question()
    assert (asked["grace"], asked["schedules"]) == (
        90_000,
        [{"job": "deploy", "spec": "@daily", "after": NOW}],
    )


def test_a_new_home_gets_its_numbers_and_the_backstop_only_when_the_old_one_has_stopped():
    keeper = building()
    keeper.active = [NEW]
    keeper.take(says("new", fresh=True, waiting=1), NEW)
    assert not {"release", "schedules"} & keeper.question(NEW).keys()

    keeper.take(says(role="draining", stopped=True, jobs=[{"name": "deploy", "next": 9}]))
    keeper.take(says("new", waiting=1), NEW)
    asked = keeper.question(NEW)
    assert (asked["release"], asked["floors"], len(asked["schedules"])) == (1, {"deploy": 9}, 1)


def test_numbers_skip_ahead_when_the_old_home_stays_silent():
    record, nexts = building().record, []
    for wait in (0, losses.PATIENCE - 1, losses.PATIENCE, 2 * losses.PATIENCE):
        record = losses.after_silence(record, CELL, NOW + wait, is_active=False)
        nexts.append(record.jobs["deploy"].next)
    assert nexts == [8, 8, 108, 108]
    assert record.jobs["deploy"].builds[0].result is None


def test_each_loss_also_raises_the_numbers_of_jobs_that_were_never_reported():
    keeper = building()
    keeper.take(says("second", fresh=True, waiting=1, first=1, jobs=[NIGHTLY | {"name": "new", "next": 1}]))
    asked = keeper.question()
    assert (asked["release"], asked["first"], asked["floors"]) == (1, 101, {"deploy": 108})
    keeper.take(says("second", first=101))
    assert "first" not in keeper.question()

    keeper.take(says("third", fresh=True, waiting=1, first=1))
    asked = keeper.question()
    assert (asked["first"], asked["floors"]) == (201, {"deploy": 208, "new": 201})


def test_a_record_that_begins_anew_learns_the_least_number_from_its_cell():
    keeper = Keeper()
    keeper.take(says(fresh=True, first=101))
    keeper.take(says("second", fresh=True, waiting=1, first=1))
    assert keeper.question()["first"] == 201


def test_a_silent_cell_stays_so_while_its_answers_leave_the_tenant_out():
    record = losses.after_silence(building().record, CELL, NOW, is_active=True)
    answer = Answer(volume="first", now=NOW + losses.PATIENCE)
    stays, has_moved = (
        Conversation().take(record, answer, None, Situation(CELL, "uid", [home], Pipelines()))
        for home in (CELL, NEW)
    )
    assert (stays.copies[CELL].silent, stays.jobs["deploy"].next) == (NOW, 8)
    assert (has_moved.copies[CELL].open, has_moved.jobs["deploy"].next) == (False, 108)


def test_a_cell_that_fails_on_one_tenant_is_silent_about_it():
    keeper, answer = building(), Answer(volume="first", now=NOW)
    situation = Situation(CELL, "uid", [CELL], Pipelines())
    keeper.record = Conversation().take(keeper.record, answer, TenantNews(error="it fails"), situation)
    assert (keeper.record.copies[CELL].silent, keeper.results()) == (NOW, [(7, None)])
    keeper.take(says())
    assert keeper.record.copies[CELL].silent is None


@pytest.mark.parametrize(("keep", "kept"), [(0, [2]), (2, [6, 5, 2])])
def test_a_job_keeps_its_newest_good_build_and_so_many_more(keep, kept):
    keeper = Keeper(rehydrateBuilds=keep)
    ended = [RUNNING | {"number": n, "result": "SUCCESS" if n <= 2 else "FAILURE"} for n in range(1, 7)]
    keeper.take(says(fresh=True, builds=ended))
    assert [number for number, _ in keeper.results()] == kept


def test_the_fullest_record_fits_in_a_config_map():
    chance, letters = random.Random(1), [chr(code) for code in range(32, 128) if chr(code) not in '"\\']

    def text(length):
        return "".join(chance.choices(letters, k=length))

    def job():
        time = NOW + chance.randrange(10**10)
        good = Build(chance.randrange(10**9), time, "a-volume", "SUCCESS", chance.randbytes(32).hex())
        running = replace(good, number=good.number + 1, result=None, parameters={"A": text(1990)})
        return Job(good.number + 2, (running, good), Schedule(text(100), time))

    orders = [
        Order("id", text(200), "a", NOW, parameters={"A": text(1990)}) for _ in range(retries.MOST_ORDERS)
    ]
    jobs = {text(builds.LONGEST_NAME): job() for _ in range(builds.MOST_JOBS + 50)}
    record = builds.trimmed(Record(jobs=jobs, orders=orders), 100)
    assert len(record.jobs) == builds.MOST_JOBS
    assert len(record.pack()) < 1024 * 1024 - 16_000


@pytest.mark.parametrize(
    ("status", "reason", "expected"),
    [
        ("True", "Rehydrated", True),
        ("False", "DeadlinePassed", True),
        ("False", "RecordUnreadable", False),
        ("Unknown", "NoReport", False),
        ("Unknown", "AwaitingNumbers", None),
        (None, None, None),
    ],
)
def test_a_setting_that_needs_the_record_is_in_effect_only_while_that_is_kept(status, reason, expected):
    conditions = [{"type": "Rehydrated", "status": status, "reason": reason, "message": "why"}] * bool(status)
    seat = {"cell": "lts-1", "namespace": "jenkins", "role": "active"}
    team = TeamStatus.read_back({"placement": [seat], "conditions": conditions})
    cells = {CELL: {"status": {"supports": ["rehydrate", "interruptedRetry", "cronBackstop"]}}}
    found = effects_for(Pipelines(), team, cells)
    assert {
        each.in_effect
        for name, each in found.items()
        if name.startswith(("rehydrate", "interrupted", "cron"))
    } == {expected}
    assert found["concurrency"].in_effect


PROBE = {"job": "varroa-verify-1", "number": 42, "time": NOW, "result": "NOT_BUILT", "wasSeenRunning": True}


@pytest.mark.parametrize(
    ("said", "failed"),
    [
        (says(hourly=1, probe=PROBE), []),
        (says(hourly=0, probe=PROBE), ["cron backstop"]),
        (says(hourly=1, probe=PROBE | {"number": 1}), ["rehydration"]),
        (says(hourly=1, probe=PROBE | {"result": None}), ["interrupted builds"]),
        (says(hourly=1, probe=PROBE | {"job": "varroa-verify-0"}), ["interrupted builds"]),
        (NoReport(True, "TopicFailed", "no"), ["build settings"]),
    ],
)
def test_cell_verify_names_the_setting_that_does_not_work(said, failed):
    assert [step.name for step in history_steps(said, "payments", 1) if step.result == "FAIL"] == failed
