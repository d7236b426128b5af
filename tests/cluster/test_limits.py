"""Limits and `cancelInProgress` with the real controller and API server, and two cells' real Groovy on the stand-in."""

import json
from contextlib import ExitStack

import pytest

from gitops.features.builds.claims import Claim, Start
from gitops.features.builds.store import annotated, precise_now
from tests.cluster.test_dashboard import api, request
from tests.jenkins.stories import DEPLOY, tenant, why_waiting
from tests.support.brisk import brisk_controller
from tests.support.builds import Agent
from tests.support.jenkins import Sidecar, StandIn
from tests.support.outages import crash, failing
from tests.support.repos import cell
from tests.support.waiting import eventually

NAMES = ["deploy/a", "deploy/b", "deploy/c", "deploy/d", "test"]
JOBS = [DEPLOY | {"name": name, "repoURL": f"https://git.example.com/{name}"} for name in NAMES]
ROLLOUTS = [{"name": "rollouts", "jobs": ["deploy/*"], "max": 1}]


@pytest.fixture
def cells(platform, tmp_path):
    with brisk_controller(platform), ExitStack() as stack:
        both = {name: stack.enter_context(StandIn(tmp_path / name)) for name in ("lts-1", "lts-2")}
        files = {f"{name}.yaml": cell(name, jenkinsUrl=each.url) for name, each in both.items()}
        platform.push(files, tenant(jobs=JOBS, members=2, concurrency="cancelInProgress"))
        # The second is no new Jenkins, so it holds builds only once the controller has asked it.
        (both["lts-2"].home / "jobs/from-before").mkdir(parents=True)
        for name, jenkins in both.items():
            for job in JOBS:
                jenkins.push(job["repoURL"], {"main": f"hold '{job['name'].removeprefix('deploy/')}'"})
            stack.enter_context(Sidecar(jenkins, platform.api, f"{name}-config"))
            jenkins.start(wait=False)
        assert [jenkins.booted() for jenkins in both.values()] == [None, None]
        platform.cli("status", "--wait", "--loaded", "--timeout", "60s")
        eventually(lambda: "limits" in both["lts-2"].settled().supports)
        yield both.values()


def until_limits_are(platform, viewer, verdict):
    """On the Team's page and by `explain team`. Returns what that says of each setting."""
    words = f"concurrencyLimits: rollouts</code> <strong>{verdict}"
    eventually(lambda: words in request(platform.controller, "/teams/payments", viewer)[1])
    told = json.loads(platform.cli("explain", "team", "payments", "--format", "json").stdout)["effects"]
    assert told["concurrencyLimits"]["inEffect"] == (verdict == "In effect")
    return told


def test_one_slot_goes_to_the_oldest_across_cells_gates_and_starts_through_kills_of_each(
    platform, viewer, cells
):
    (one, two), agent = cells, Agent(platform, "payments")

    def shows(running, waiting):
        def check():
            home = api(platform.controller, "teams/payments", viewer)
            found = [
                [f"{row['job']}{'?' * bool(row['message'])}" for row in home[key]]
                for key in ("running", "waiting")
            ]
            assert found == [running, waiting]
            return home

        return eventually(check)

    def numbered():
        return [name for name in NAMES[:4] for each in (one, two) if each.builds(f"payments/{name}")]

    with one.holding("a") as until_held:
        one.trigger("payments/deploy/a")
        until_held()
        platform.push(
            tenant(jobs=JOBS, members=2, concurrency="cancelInProgress", concurrencyLimits=ROLLOUTS)
        )
        platform.cli("status", "--wait", "--loaded")
        two.trigger("payments/deploy/b")
        shows(["deploy/a"], ["deploy/b"])
        one.trigger("payments/deploy/c", "timer")
        home = shows(["deploy/a"], ["deploy/b", "deploy/c"])
        assert (home["waiting"][0]["cell"], home["waiting"][0]["limits"]) == ("jenkins/lts-2", ["rollouts"])
        why_waiting(two, "payments/deploy/b", "concurrency limit rollouts")

        agent.claim("outside", "deploy/x", ttl=600)
        agent.claim("inside", "deploy/a", build=1)
        eventually(lambda: agent.state("inside") == "running")
        agent.must("DELETE", "claims/inside")

        with failing(two, "limits"):
            told = until_limits_are(platform, viewer, "Not in effect")
            assert "jenkins/lts-2" in told["concurrencyLimits"]["reason"]
            assert (told["concurrency"]["inEffect"], told["rehydrateBuilds"]["inEffect"]) == (True, True)
        shows(["deploy/a"], ["deploy/b", "deploy/c", "deploy/x"])

        crash(platform)
        assert two.build("payments/test")["result"] == "SUCCESS"
        with one.holding("test") as until_testing:
            one.trigger("payments/test")
            until_testing()
            one.kill()
            platform.start_controller()
            shows(["deploy/a?"], ["deploy/b", "deploy/c?", "deploy/x"])
            assert one.start() is None
            one.loaded()
            one.trigger("payments/test")
            assert one.finished("payments/test")["log"][-1] == "Superseded by #2"
        shows(["deploy/a"], ["deploy/b", "deploy/c", "deploy/x"])
        assert numbered() == ["deploy/a"]
        stack = ExitStack()
        until_b_is_held = stack.enter_context(two.holding("b"))

    with stack:
        until_b_is_held()
        shows(["deploy/b"], ["deploy/c", "deploy/x"])
        assert numbered() == ["deploy/a", "deploy/b"]
        assert until_limits_are(platform, viewer, "In effect")["concurrency"]["inEffect"]
        two.kill()
    shows(["deploy/b?"], ["deploy/c", "deploy/x"])
    platform.kubectl(
        *(
            "annotate",
            "-n",
            "varroa-system",
            "configmap",
            "varroa-slots-payments",
            "varroa.dev/free-cell=jenkins/lts-2",
        )
    )
    assert one.finished("payments/deploy/c")["result"] == "SUCCESS"
    shows(["deploy/x"], [])

    # The stand-in has no REST API. This is a start as it is stored just before Jenkins is asked.
    sent = Start(phase="calling", cell="jenkins/lts-1", next_build=1)
    start = Claim(id="d", team="payments", job="deploy/d", since=precise_now(), caller="payments", start=sent)
    metadata = {"name": "a-start", "labels": {"varroa.dev/claim": "true"}} | annotated(start)
    platform.api.call("POST", "leases", "varroa-system/", {"metadata": metadata, "spec": {}})
    agent.must("DELETE", "claims/outside")
    shows(["deploy/d?"], [])
    with one.holding("d") as until_held:
        one.trigger("payments/deploy/d", "remote")
        until_held()
        shows(["deploy/d?"], [])
        platform.api.delete("leases", "varroa-system/a-start")
        shows(["deploy/d"], [])
    shows([], [])

    platform.push(tenant(jobs=JOBS, members=2))
    eventually(lambda: not platform.api.get("configmaps", "varroa-system/varroa-slots-payments"))
    assert one.seen("errors") == []
