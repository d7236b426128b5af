"""Retention and the starting of jobs, against a loopback Jenkins."""

import json
import threading

import pytest

from gitops.features.builds import expiry, retention
from tests.support.builds import Agent, Caller, account
from tests.support.jenkins_double import CREDENTIALS, JenkinsDouble
from tests.support.repos import cell, dump, manifest, settings, tenant
from tests.support.waiting import eventually

ONE_DEPLOY = [{"name": "deploys", "jobs": ["deploy/*"], "max": 1}]
WINDOWS = {"runs": "30d", "jobs": [{"job": "app/PR-*", "runs": "7d"}, {"job": "release/**", "runs": "365d"}]}


@pytest.fixture
def jenkins(platform):
    platform.api.ensure_namespace("jenkins")
    platform.put_secret("jenkins/api", CREDENTIALS)
    double = JenkinsDouble()
    yield double
    double.close()
    assert CREDENTIALS["token"] not in platform.controller.log.read_text()


def calling(jenkins, **spec):
    return {"cells/lts-1.yaml": cell(jenkinsUrl=jenkins.url, apiTokenSecretRef={"name": "api"}, **spec)}


def next_round(platform, clock, **duration):
    def report():
        return platform.seen("cells", "jenkins/lts-1").status.get("retention")

    before = report()
    clock.advance(**duration)
    return eventually(lambda: report() != before and report())


def test_a_round_deletes_what_has_expired_oldest_first_and_a_dry_run_only_reports_it(
    platform, clock, jenkins
):
    for name, ages in {
        "api": (40, 20),
        "app/PR-1": (8, 6),
        "app/fix%2Fé x": (50, 8),
        "release/a/b": (100, 80),
    }.items():
        for age in ages:
            jenkins.job(f"payments/{name}").add(age)
    spared = jenkins.job("payments/spared")
    for fields in (
        {"keepLog": True},
        {"building": True},
        {"inProgress": True},
        {"duration": 99 * 86_400_000},
        {},
    ):
        spared.add(100, **fields)
    for name in ("top-level", "payments-2/api", "paused/api"):
        jenkins.job(name).add(1000)
    jenkins.extra_children = ["..", "../../job/top-level"]
    files = tenant(retention=WINDOWS) | tenant("paused") | {"s.yaml": settings(retention={"runs": "90d"})}
    platform.push(files, calling(jenkins))
    platform.api.patch("teams", "paused", {"metadata": {"annotations": {"varroa.dev/paused": "incident"}}})
    clock.advance(hours=2)

    platform.push(calling(jenkins, retention={"enabled": True, "dryRun": True}))
    assert jenkins.requests == []
    report = next_round(platform, clock, minutes=1)
    assert (report["dryRun"], report["deleted"], "payments/api: 1" in report["jobs"]) == (True, 5, True)
    assert report["failures"] == ["Team paused is paused, so its builds are kept"]
    assert jenkins.deleted == []

    # Someone marks a build to be kept after the round has listed it.
    jenkins.before_answer = lambda request: "/spared/5/" in request and spared.builds[5].update(keepLog=True)
    platform.push(calling(jenkins, retention={"enabled": True}))
    assert next_round(platform, clock, minutes=1)["deleted"] == 4
    assert jenkins.deleted == [
        f"payments/{each}#1" for each in ("release/a/b", "app/fix%2Fé x", "api", "app/PR-1")
    ]
    assert all(
        each.split()[1].startswith("/ci/job/payments/") and ".." not in each for each in jenkins.requests
    )


def test_a_backlog_drains_over_hourly_rounds_through_a_restart_and_a_failure_is_reported(
    platform, clock, jenkins, monkeypatch
):
    # tests/core/test_turns.py has the real allowance.
    monkeypatch.setattr(expiry, "MOST_FOR_A_JOB", 20)
    job = jenkins.job("payments/api")
    for number in range(1005):
        job.add(2000 - number if number < 25 else 0)
    for _ in range(12):
        jenkins.job("payments/locked").add(3000)
    jenkins.before_answer = lambda request: "/locked/" in request and request.endswith("doDelete") and 403
    broken = tenant("search") | {"bundles/search/bundle.yaml": "jobs: [absent.yaml]"}
    platform.push(tenant(), broken, calling(jenkins, retention={"enabled": True}))
    report = next_round(platform, clock, minutes=1)
    assert (report["deleted"], report["backlog"], list(job.builds)) == (20, 5 + 12, list(range(21, 1006)))

    clock.stop()
    clock.start()
    clock.advance(minutes=59)
    platform.put_secret("jenkins/api", CREDENTIALS | {"token": "revoked"})
    assert "401" in next_round(platform, clock, minutes=1)["failures"][0]
    assert len(job.builds) == 985
    platform.put_secret("jenkins/api", CREDENTIALS)
    platform.push({"settings.yaml": "kind: [PlatformSettings"})
    assert "settings.yaml has a fault" in next_round(platform, clock, hours=1)["failures"][0]
    platform.connect(overlay="production")
    platform.push({"settings.yaml": None})
    assert "the overlay is missing" in next_round(platform, clock, hours=1)["failures"][0]
    platform.connect(overlay=None)
    platform.sync()
    assert next_round(platform, clock, hours=1)["deleted"] == 5


def test_a_started_job_waits_before_jenkins_is_called_and_keeps_its_slot_until_it_ends(platform, jenkins):
    first, second = jenkins.job("lender/deploy/a", parameters=["TAG"]), jenkins.job("lender/deploy/b")
    exports = [{"job": "deploy/*", "callers": ["payments"]}]
    platform.push(calling(jenkins), tenant("lender", concurrencyLimits=ONE_DEPLOY, exports=exports), tenant())
    owner, borrower = Agent(platform, "lender"), Agent(platform, "payments")
    assert borrower.call("POST", "starts", {"team": "lender", "job": "other"})[0] == 403
    asked = {"id": "1", "team": "lender", "job": "deploy/a", "parameters": {"TAG": "v1 & more"}}
    assert "v1" not in json.dumps([borrower.must("POST", "starts", asked) for _ in range(2)])
    assert borrower.call("POST", "starts", asked | {"parameters": {"TAG": "v2"}})[0] == 409
    borrower.must("POST", "starts", {"id": "revoked", "team": "lender", "job": "deploy/b"})
    for id, job in (("withdrawn", "deploy/b"), ("2", "deploy/b"), ("typo", "Deploy/b")):
        owner.must("POST", "starts", {"id": id, "job": job})
    owner.must("DELETE", "starts/withdrawn")
    eventually(lambda: "no job" in (owner.must("GET", "starts/typo")["message"] or ""))
    eventually(lambda: jenkins.queue == {1: {"job": "lender/deploy/a", "form": {"TAG": "v1 & more"}}})

    jenkins.leave_queue(1)
    eventually(lambda: borrower.must("GET", "starts/1")["build"] == 1)
    owner.claim("inside", "deploy/prod", build=1, buildJob="deploy/a")
    assert owner.call("POST", "claims/inside/heartbeat")[0] == 200
    owner.must("DELETE", "claims/inside")
    platform.push(tenant("lender", concurrencyLimits=ONE_DEPLOY))
    eventually(lambda: borrower.state("revoked") == "failed")
    assert (borrower.call("DELETE", "starts/1")[0], owner.state("2"), len(jenkins.queue)) == (
        409,
        "waiting",
        1,
    )
    assert second.next_number == 1

    outage = [503]
    jenkins.before_answer = lambda request: "/job/b/" in request and outage and outage.pop()
    first.builds[1].update(building=False, result="UNSTABLE")
    eventually(lambda: len(jenkins.queue) == 2)
    assert [borrower.must("GET", "starts/1")[key] for key in ("state", "result")] == ["finished", "UNSTABLE"]
    jenkins.queue[2]["cancelled"] = True
    eventually(lambda: owner.state("2") == "failed")


def test_a_start_whose_answer_is_lost_is_never_sent_twice_and_holds_its_slot_while_the_job_is_busy(
    platform, jenkins
):
    job = jenkins.job("payments/deploy/a")
    platform.push(calling(jenkins), tenant(concurrencyLimits=ONE_DEPLOY))
    agent = Agent(platform, "payments")
    jenkins.before_answer = lambda request: request.endswith("/build") and job.add(building=True) and 504
    agent.must("POST", "starts", {"id": "1", "job": "deploy/a"})
    eventually(lambda: len(jenkins.requests) >= 4)
    assert agent.state("1") == "running"
    job.builds[1]["building"] = False
    eventually(lambda: "not known" in (agent.must("GET", "starts/1")["message"] or ""))
    assert list(job.builds) == [1]


def test_a_tenant_whose_jobs_hang_delays_neither_anothers_start_nor_its_retention(
    platform, clock, jenkins, monkeypatch
):
    answers = threading.Event()
    jenkins.before_answer = lambda request: "/job/a/" in request and answers.wait(60) and None
    jenkins.job("a/deploy")
    jenkins.job("b/deploy").add(1000)
    monkeypatch.setattr(retention, "_SURVEY_SECONDS", 2)
    platform.push(calling(jenkins), tenant("a"), tenant("b"))
    leader, platform.controller = platform.controller, platform.product.start_controller(name="api")
    try:
        platform.controller.wait_until_ready()
        hanging, other = Agent(platform, "a"), Agent(platform, "b")
        for number in range(20):
            hanging.must("POST", "starts", {"id": str(number), "job": "deploy"})
        other.must("POST", "starts", {"id": "1", "job": "deploy"})
        eventually(lambda: [each["job"] for each in jenkins.queue.values()] == ["b/deploy"])
        eventually(lambda: sum("/job/a/" in each for each in jenkins.requests) == 4)

        platform.push(calling(jenkins, retention={"enabled": True}))
        report = next_round(platform, clock, minutes=1)
        assert (report["jobs"], "Team a's jobs" in report["failures"][0]) == (["b/deploy: 1"], True)
    finally:
        answers.set()
        platform.controller.stop()
        platform.controller = leader


def test_a_binding_narrows_what_is_shown_and_started_and_changes_nothing_in_jenkins(platform, jenkins):
    jobs = [
        {"name": name, "repoURL": "https://git.example.com/x.git", "branch": "main"}
        for name in ("deploy/a", "test/a")
    ]
    files = {"bundles/payments/bundle.yaml": "jobs: [jobs.yaml]", "bundles/payments/jobs.yaml": dump(jobs)}
    jenkins.job("payments/test/a")
    platform.push(calling(jenkins), tenant(), files)
    config = platform.seen("configmaps", "jenkins/varroa-tenant-payments.lts-1")["data"]
    person, agent = account(platform, "default", "person"), Agent(platform, "payments")
    for job in ("deploy/a", "test/a"):
        agent.claim(job[:4], job)
    assert person.call("GET", "teams/payments")[0] == 404

    # A binding may not name a service account, so a replica that trusts a proxy says who this is.
    leader, platform.controller = (
        platform.controller,
        platform.product.start_controller("--trust-proxy-headers", name="proxied"),
    )
    try:
        platform.controller.wait_until_ready()
        member = Caller(platform, {"X-Forwarded-User": "member", "X-Forwarded-Groups": "payments-group"})
        guest = Caller(platform, {"X-Forwarded-User": "guest"})

        def shown(caller):
            home = caller.call("GET", "teams/payments")[1]
            return [(each["name"], each["mayStart"]) for each in home.get("jobs", [])], [
                each["job"] for each in home.get("running", [])
            ]

        def binding(user, role):
            scope = {"tenants": [{"name": "payments", "jobs": ["test/*"]}]}
            return manifest(
                "VarroaRoleBinding",
                user,
                roleRef=role,
                subjects=[{"kind": "User", "name": user}],
                scope=scope,
            )

        eventually(lambda: shown(member) == ([("deploy/a", True), ("test/a", True)], ["deploy/a", "test/a"]))
        platform.push(
            {"member.yaml": binding("member", "developer"), "guest.yaml": binding("guest", "viewer")}
        )
        eventually(lambda: shown(member) == ([("test/a", True)], ["test/a"]))
        eventually(lambda: shown(guest) == ([("test/a", False)], ["test/a"]))
        attempts = [(member, "deploy/a"), (guest, "test/a"), (member, "test/a")]
        assert [who.call("POST", "starts", {"team": "payments", "job": job})[0] for who, job in attempts] == [
            403,
            403,
            201,
        ]
        elsewhere = Caller(platform, member.headers | {"Origin": "https://elsewhere.example.com"})
        assert elsewhere.call("POST", "starts", {"team": "payments", "job": "test/a"})[0] == 403
        eventually(lambda: len(jenkins.queue) == 1)
    finally:
        platform.controller.stop()
        platform.controller = leader
    assert platform.seen("configmaps", "jenkins/varroa-tenant-payments.lts-1")["data"] == config
    answer = platform.cli("explain", "access", "member", "payments", "deploy/a", "--group", "payments-group")
    assert answer.stdout.startswith("refused")


def test_a_start_that_jenkins_never_received_does_not_run_and_holds_no_slot(platform, jenkins):
    job = jenkins.job("payments/deploy/a", parameters=["TAG"])
    job.add(building=True)
    platform.push(calling(jenkins), tenant(concurrencyLimits=ONE_DEPLOY))
    agent = Agent(platform, "payments")
    jenkins.before_answer = lambda request: 503
    for tag in "12":
        agent.must("POST", "starts", {"id": tag, "job": "deploy/a", "parameters": {"TAG": tag}})
    agent.claim("gate", "deploy/b")
    eventually(lambda: agent.state("gate") == "running", seconds=10)
    first = agent.must("GET", "starts/1")
    assert (first["state"], "not answering" in first["message"], agent.state("2")) == (
        "waiting",
        True,
        "waiting",
    )

    # A proxy drops the first request, while an older build keeps the job busy.
    dropped = [502]
    jenkins.before_answer = lambda request: request.startswith("POST") and dropped and dropped.pop()
    agent.must("DELETE", "claims/gate")
    eventually(lambda: [each["form"] for each in jenkins.queue.values()] == [{"TAG": "2"}])
    assert "no build from it" in agent.must("GET", "starts/1")["message"]
