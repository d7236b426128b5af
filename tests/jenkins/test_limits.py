"""What a cell does for concurrency limits and for `cancelInProgress`, with this test in the controller's place."""

import random

from gitops.jenkins.runtime import SOURCES
from gitops.model.globs import glob
from tests.jenkins.stories import API, DEPLOY, cell, give, rest, start, tenant, why_waiting
from tests.jenkins.test_report import with_runtime
from tests.support.outages import slow_to_look_at_executors
from tests.support.waiting import eventually

ROLLOUTS = [{"name": "rollouts", "jobs": ["deploy*", "apps/**"], "max": 1}]


def jobs(*names):
    return [DEPLOY | {"name": name} for name in names]


def ask(jenkins, **asked):
    answer = jenkins.topic("limits", {"teams": {"payments": {"permits": []} | asked}})
    return answer["teams"]["payments"] | {"life": answer["life"]}


def waiting(jenkins, count):
    return eventually(lambda: (found := ask(jenkins))["waitingCount"] == count and found)


def permit(found, job):
    return [{"life": found["life"], "queueId": e["queueId"]} for e in found["waiting"] if e["job"] == job]


def running(found):
    return [(each["job"], each.get("number")) for each in found["active"]]


def results(jenkins, job):
    return [build["result"] for build in jenkins.builds(job)]


def test_a_limited_build_waits_with_no_number_until_it_has_a_permit_and_no_other_does(jenkins):
    limited = tenant(jobs=[*jobs("deploy", "test"), API], concurrencyLimits=ROLLOUTS)
    report = give(jenkins, cell(limited, tenant("search")))
    assert {"limits", "cancelInProgress"} <= set(report.supports)
    # The scan has run, or there would be no branch to wait.
    why_waiting(jenkins, "payments/apps/api/main", "concurrency limit rollouts")
    jenkins.trigger("payments/deploy", "timer")
    found = waiting(jenkins, 2)

    assert [each["job"] for each in found["waiting"]] == ["apps/api/main", "deploy"]
    assert [jenkins.build(job)["result"] for job in ("payments/test", "search/deploy")] == ["SUCCESS"] * 2
    assert (jenkins.builds("payments/deploy"), running(ask(jenkins))) == ([], [])

    jenkins.push(DEPLOY["repoURL"], {"main": "node { hold 'deploy' }"})
    with jenkins.holding("deploy") as until_held:
        assert [job for job, _ in running(ask(jenkins, permits=permit(found, "deploy")))] == ["deploy"]
        until_held()
        jenkins.trigger("payments/deploy")
        waiting(jenkins, 2)
        replayed = ask(jenkins, permits=permit(found, "deploy"))
        assert (running(replayed), replayed["waitingCount"]) == ([("deploy", 1)], 2)
    eventually(lambda: not running(ask(jenkins)))

    give(jenkins, cell(tenant(jobs=[*jobs("deploy", "test"), API]), tenant("search")))
    rest(jenkins)
    assert results(jenkins, "payments/deploy") == ["SUCCESS"] * 2


def test_a_build_that_starts_while_the_cell_answers_is_reported_once(jenkins):
    give(jenkins, cell(tenant(jobs=jobs("deploy"), concurrencyLimits=ROLLOUTS)))
    jenkins.push(DEPLOY["repoURL"], {"main": "hold 'deploy'"})
    jenkins.trigger("payments/deploy")
    found = waiting(jenkins, 1)
    with jenkins.holding("deploy"), slow_to_look_at_executors(jenkins, until_built="payments/deploy"):
        assert running(ask(jenkins, permits=permit(found, "deploy"))) == [("deploy", 1)]
    assert jenkins.finished("payments/deploy")["result"] == "SUCCESS"


def test_an_upgrade_keeps_permits_and_a_crash_voids_them_while_resumed_builds_count(stopped):
    files = cell(tenant(jobs=jobs("deploy", "deploy-2"), concurrencyLimits=ROLLOUTS))
    stopped.put(files)
    assert stopped.start() is None
    stopped.loaded()
    stopped.push(DEPLOY["repoURL"], {"main": "hold 'deploy'"})
    stopped.trigger("payments/deploy")
    why_waiting(stopped, "payments/deploy", "has not been heard from")
    before = waiting(stopped, 1)

    give(stopped, with_runtime(files, Limits="// a later release"))
    with stopped.holding("deploy") as until_held:
        ask(stopped, permits=permit(before, "deploy"))
        until_held()
        stopped.kill()
        with stopped.holding("resume"):
            assert stopped.start() is None
            stopped.loaded()
            # The queue was last saved with that item in it, so it is back, with the id that has had a permit.
            assert waiting(stopped, 1)["waiting"][0]["queueId"] == before["waiting"][0]["queueId"]
            after = ask(stopped, permits=permit(before, "deploy"))
            assert (running(after), after["waitingCount"]) == ([("deploy", 1)], 1)
    assert stopped.finished("payments/deploy")["result"] == "SUCCESS"
    assert (len(stopped.builds("payments/deploy")), stopped.seen("errors")) == (1, [])


def test_a_cell_from_before_limits_holds_nothing_until_the_controller_has_reached_it_once(
    stopped, monkeypatch
):
    files = cell(tenant(concurrencyLimits=ROLLOUTS))
    with monkeypatch.context() as earlier:
        earlier.setitem(
            SOURCES, "Limits", "package varroa\nclass Limits { void install(r) {}; void step(g) {} }"
        )
        stopped.put(with_runtime(files))
    assert stopped.start() is None
    stopped.loaded()
    give(stopped, files)

    stopped.topic("limits", {"isTest": True})
    assert "limits" not in stopped.settled().supports
    stopped.push(DEPLOY["repoURL"], {"main": "hold 'deploy'"})
    with stopped.holding("deploy") as until_held:
        stopped.trigger("payments/deploy")
        until_held()
        assert running(ask(stopped)) == [("deploy", 1)]
    assert "limits" in stopped.settled().supports
    stopped.finished("payments/deploy")

    stopped.kill()
    assert stopped.start() is None
    stopped.loaded()
    stopped.trigger("payments/deploy")
    why_waiting(stopped, "payments/deploy", "has not been heard from")


def test_a_long_line_is_cut_and_hides_neither_another_limit_nor_a_start(jenkins):
    names = [*(f"deploy-{n}" for n in range(105)), "test"]
    limits = [*ROLLOUTS, {"name": "tests", "jobs": ["test"], "max": 1}]
    give(jenkins, cell(tenant(jobs=jobs(*names), concurrencyLimits=limits)))
    for name in names:
        jenkins.trigger(f"payments/{name}")

    listed = waiting(jenkins, 106)["waiting"]
    assert sorted(each["job"] for each in listed) == sorted([*names[:99], "test"])
    starts = [{"job": "deploy-104"}, {"job": "deploy-103", "queueId": listed[0]["queueId"] + 103}]
    assert [each["job"] for each in ask(jenkins, starts=starts)["waiting"][100:]] == [
        "deploy-104",
        "deploy-103",
    ]
    give(jenkins, cell())


def test_the_cell_matches_globs_as_the_controller_does(jenkins, monkeypatch):
    chance, files = random.Random(1), cell()

    def text(letters):
        return "".join(chance.choices(letters, k=chance.randrange(7)))

    pairs = [(text("ab/.🐝?***"), text("aab/.🐝*")) for _ in range(3000)]
    pairs += [("*a" * 120 + "b", "a" * 250), ("**a" * 80, "a/" * 100 + "a")]
    topic = "runtime.onTopic('globs') { [found: it.pairs.collect { p -> new Glob(p[0]).matches(p[1]) }] }"
    monkeypatch.setitem(
        SOURCES, "Limits", SOURCES["Limits"].replace("runtime.extend(", f"{topic}; runtime.extend(")
    )
    give(jenkins, with_runtime(files))

    expected = [glob(pattern).matches(path) for pattern, path in pairs]
    assert jenkins.topic("globs", {"pairs": pairs})["found"] == expected
    assert 100 < sum(expected) < 2900


def test_a_new_build_stops_its_jobs_earlier_ones_once_and_no_others(jenkins):
    jenkins.push(API["repoURL"], {"main": "hold 'build'", "fix": "hold 'build'"})
    with jenkins.holding("build"):
        give(jenkins, cell(tenant(jobs=[DEPLOY, API], concurrency="cancelInProgress"), tenant("search")))
        eventually(lambda: jenkins.seen("held").count("build") == 2)
        jenkins.trigger("payments/apps/api/main")
        assert jenkins.finished("payments/apps/api/main")["log"][-1] == "Superseded by #2"

        with jenkins.holding("clean-up") as until_cleaning_up:
            start(
                jenkins, "payments/deploy", "try { hold 'build' } finally { hold 'clean-up'; echo 'clean' }"
            )
            start(jenkins, "payments/deploy", "hold 'build'")
            until_cleaning_up()
            for job in ("search/deploy", "search/deploy", "payments/deploy"):
                start(jenkins, job, "hold 'build'")
            jenkins.finished("payments/deploy", 2)
        assert "clean" in jenkins.finished("payments/deploy")["log"]
    rest(jenkins)

    assert results(jenkins, "payments/deploy") == ["NOT_BUILT", "NOT_BUILT", "SUCCESS"]
    assert results(jenkins, "payments/apps/api/main") == ["NOT_BUILT", "SUCCESS"]
    assert results(jenkins, "payments/apps/api/fix") + results(jenkins, "search/deploy") == ["SUCCESS"] * 3
