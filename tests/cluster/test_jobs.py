"""Declared jobs, from a commit to a scheduled build, with the real controller and the real Groovy."""

import base64
from datetime import UTC, datetime, timedelta

import yaml
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

from tests.cluster.test_dashboard import request
from tests.jenkins.stories import API, DEPLOY, rest, run, tenant, why_waiting
from tests.jenkins.test_history import daily, hours_ago, numbers, sets
from tests.jenkins.test_jobs import AT_TWO, HUB, ORGANIZATION, STEPS, counts, declared
from tests.support.brisk import brisk_controller
from tests.support.jenkins import Sidecar, StandIn
from tests.support.outages import crash, leave_a_retry, rewind, stored
from tests.support.repos import cell, dump
from tests.support.waiting import eventually

LABEL = "lts-1-jenkins-config"
NIGHTLY = DEPLOY | {
    "description": "${x} <b>",
    "triggers": {"cron": "5 2 * * *", "push": True},
    "parameters": [{"name": "TAG", "default": "a${b}"}],
}
LAB = HUB | {"name": "lab", "repoURL": "https://gitlab.com/acme/lab"}
TEA = HUB | {"name": "tea", "repoURL": "https://gitea.example.com/acme/tea"}
BRANCHES = {"main": "echo 'main'", "PR-1": "echo 'ours'", "PR-2@fork": "echo 'theirs'"}
LIBRARIES = {
    "bundles/payments/bundle.yaml": "jobs: [jobs.yaml]\nlibraries: [libraries.yaml]",
    "bundles/payments/libraries.yaml": dump([STEPS]),
}
MISSED, RETRIED = "payments/missed", "payments/retried"


def missing(minutes_ago):
    """A job whose schedule last fell due so long ago."""
    then = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    return DEPLOY | {"name": "due", "triggers": {"cron": f"TZ=UTC\n{then.minute} {then.hour} * * *"}}


def test_jobs_and_schedules_outlive_both_sides_and_a_missing_plugin_is_named(platform, viewer, tmp_path):
    hub = HUB | {"credentialsId": "app", "orphanedBranches": {"keepDays": 0}}
    jobs = [NIGHTLY, API, hub, LAB, TEA, ORGANIZATION, missing(30)]
    jobs += [DEPLOY | {"name": name} for name in ("missed", "retried")]
    limits = [{"name": "fleet", "jobs": ["all/**"], "max": 1}]
    with brisk_controller(platform), StandIn(tmp_path) as jenkins:
        for url in (DEPLOY["repoURL"], API["repoURL"], "https://github.com/fleet/one"):
            jenkins.push(url, {"main": "echo 'main'"})
        jenkins.push("https://github.com/acme/hub", BRANCHES | {"old": "echo 'old'"})
        jenkins.push(LAB["repoURL"], {name.replace("PR", "MR"): text for name, text in BRANCHES.items()})
        jenkins.push(TEA["repoURL"], BRANCHES)
        give_credentials(platform)
        platform.push(
            {"cell.yaml": cell(jenkinsUrl=jenkins.url, configLabel=LABEL)},
            tenant(jobs=jobs, cronGrace="60m", concurrency="cancelInProgress", concurrencyLimits=limits),
            LIBRARIES,
            tenant("search", jobs=[missing(120)], cronCatchUp="none"),
            tenant("mobile", jobs=[missing(120)], cronBackstop=False),
        )
        with Sidecar(jenkins, platform.api, LABEL):
            assert jenkins.start(without=["github-branch-source"]) is None
            lack_a_plugin(platform, viewer, jenkins)
            long_ago = hours_ago(3)
            miss_schedules(platform, jenkins, long_ago)

            # Both die, and only the cell's volume knows that the minute and the retry have had their builds.
            jenkins.kill()
            crash(platform)
            rewind(platform, "payments", long_ago, "missed", "due")
            leave_a_retry(platform, "retried", hours_ago(0))
            assert jenkins.start() is None
            jenkins.command("giteaServers", "https://gitea.example.com")
            jenkins.command("reload")
            assert jenkins.loaded().failures == []
            work_without_the_controller(jenkins)
            why_waiting(jenkins, "payments/all/one/main", "concurrency limit fleet")

            platform.start_controller()
            assert jenkins.finished("payments/all/one/main")["causes"] == ["BranchIndexingCause"]
            scan_again(jenkins)
            platform.cli("status", "--wait", "--loaded", "--timeout", "60s")
            eventually(lambda: stored(platform).jobs["missed"].schedule.through > long_ago)
            eventually(lambda: not stored(platform).orders)
            assert (numbers(jenkins, MISSED), numbers(jenkins, RETRIED)) == ([1, 2], [1])

            # One is within its grace, one is only counted, and one is not looked for.
            eventually(lambda: stored(platform, "search").jobs["due"].schedule.missed == 1)
            assert [numbers(jenkins, f"{name}/due") for name in platform.team_names] == [[], [], []]
            assert "missed 1 scheduled run." in request(platform.controller, "/teams/search", viewer)[1]
        assert jenkins.seen("errors") == []
    assert "Traceback" not in platform.controller.log.read_text()


def give_credentials(platform):
    keystore = pkcs12.serialize_key_and_certificates(
        b"client", ec.generate_private_key(ec.SECP256R1()), None, None, BestAvailableEncryption(b"hunter2")
    )
    platform.api.ensure_namespace("team-payments")
    for name, kind, data in (
        ("tls", "certificate", {"keystore": keystore, "password": b"hunter2"}),
        ("app", "githubApp", {"appID": b"7", "privateKey": b"key"}),
    ):
        metadata = {
            "name": name,
            "namespace": "team-payments",
            "labels": {"varroa.dev/tenant-credential": "true"},
            "annotations": {"varroa.dev/credential-id": name, "varroa.dev/credential-kind": kind},
        }
        encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
        platform.api.create("secrets", {"metadata": metadata, "data": encoded})


def lack_a_plugin(platform, viewer, jenkins):
    jenkins.loaded()
    run(jenkins, MISSED, sets(daily(hours=2)[0]))
    words = "job hub: it needs the plugin github-branch-source"
    eventually(lambda: words in platform.team("payments").condition("Loaded")["message"])
    flags = ("--kubeconfig", str(platform.plane.kubeconfig))
    values = yaml.safe_load(platform.cli("cell", "values", "lts-1", *flags).stdout)
    assert any("github-branch-source:" in each for each in values["controller"]["installPlugins"])
    page = request(platform.controller, "/teams/payments", viewer)[1]
    assert '<code>all</code> <span class="quiet">organization folder' in page


def miss_schedules(platform, jenkins, since):
    owing = {"payments": ["missed", "due"], "search": ["due"], "mobile": ["due"]}

    def are_stored():
        found = [stored(platform, team).jobs.get(name) for team, names in owing.items() for name in names]
        return all(job and job.schedule for job in found)

    eventually(are_stored)
    crash(platform)
    for team, names in owing.items():
        rewind(platform, team, since, *names)
    leave_a_retry(platform, "retried", hours_ago(0))
    platform.start_controller()
    assert jenkins.finished(RETRIED)["causes"] == ["RemoteCause"]
    assert jenkins.finished(MISSED, 2)["causes"] == ["TimerTriggerCause", "RemoteCause"]


def work_without_the_controller(jenkins):
    folder, job = jenkins.items["payments"], "payments/deploy"
    assert [each["name"] for each in folder["libraries"]] == ["steps"]
    assert (folder["credentials"]["tls"]["aliases"], folder["credentials"]["app"]["appID"]) == (
        ["client"],
        "7",
    )
    assert jenkins.items[job]["description"] == "${x} <b>"
    assert declared(jenkins, job)[0] == {"TimerTrigger": "5 2 * * *", "SCMTrigger": ""}

    # A fork's pull request is built with its target's Jenkinsfile.
    for prefix in ("hub/PR", "lab/MR", "tea/PR"):
        assert [jenkins.finished(f"payments/{prefix}-{n}")["log"][-1] for n in (1, 2)] == ["ours", "main"]
    jenkins.finished("payments/hub/old")


def scan_again(jenkins):
    """The minute of the nightly build, at which the periodic scans are due too."""
    rest(jenkins)
    jenkins.push(DEPLOY["repoURL"], {"main": "echo 'hello'"})
    jenkins.push("https://github.com/acme/hub", BRANCHES)
    jenkins.push("https://github.com/fleet/two", {"main": "echo 'main'"})
    jenkins.push(API["repoURL"], {"main": "hold 'branch'"})
    with jenkins.holding("branch") as until_held:
        jenkins.tick(AT_TWO)
        until_held()
        assert jenkins.trigger("payments/apps/api/main")
        assert jenkins.finished("payments/apps/api/main", 2)["log"][-1] == "Superseded by #3"
    assert jenkins.finished("payments/deploy")["causes"] == ["TimerTriggerCause"]
    assert jenkins.parameters("payments/deploy") == {"TAG": "a${b}"}
    jenkins.finished("payments/all/two/main")
    rest(jenkins)
    assert (counts(jenkins, "all/one/main", "hub/main"), "payments/hub/old" in jenkins.items) == (
        [1, 1],
        False,
    )
