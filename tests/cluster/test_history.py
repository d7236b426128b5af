"""A tenant's builds outlive its cell: the real controller and API server, and real Groovy on the stand-in."""

import base64
import json
import shutil
from urllib.parse import urlencode

from gitops.features.cells.runtime_data import word_in
from gitops.features.teams.credentials import secret_key
from tests.cluster.test_dashboard import api, request
from tests.jenkins.stories import API, DEPLOY, rest, run, tenant, why_waiting
from tests.jenkins.test_history import JOB, WAITS, numbers
from tests.jenkins.test_jobs import AT_TWO, LONG_AGO, ORGANIZATION, counts, one_more_pass
from tests.support.brisk import brisk_controller
from tests.support.jenkins import Sidecar, StandIn
from tests.support.outages import backdate, crash, failing, stored, wait_longer
from tests.support.platform import DEVELOPER_TOKEN
from tests.support.repos import cell, pipelines, team
from tests.support.waiting import eventually

OTHER, HURRIED, SECRET, UNREPORTED = "search/deploy", "mobile/deploy", "payments/secret", "payments/rare"
JOBS = [
    DEPLOY | {"parameters": [{"name": "TAG"}]},
    DEPLOY | {"name": "secret"},
    API | {"name": "rare", "branch": "main"},
    API,
    ORGANIZATION,
]
SCANNED = [API["repoURL"], f"{ORGANIZATION['organization']}/one"]
BRANCHES = ["apps/api/main", "all/one/main"]
COMMIT = "ab" * 20


def results(platform, name="payments", job="deploy"):
    found = stored(platform, name).jobs.get(job)
    return {build.number: build.result for build in found.builds} if found else {}


def rehydrated(platform, name="payments"):
    return platform.team(name).condition("Rehydrated").get("reason")


def until_in_effect(platform, viewer, expected):
    """Of the six settings that need the record, on the Team's page and by `explain team`."""

    def ours(settings):
        return [
            bool(each["inEffect"])
            for name, each in settings
            if name.startswith(("rehydrate", "interrupted", "cron"))
        ]

    def shown():
        settings = api(platform.controller, "teams/payments", viewer)["buildSettings"]
        return ours((each["name"], each) for each in settings)

    eventually(lambda: shown() == [expected] * 6)
    told = json.loads(platform.cli("explain", "team", "payments", "--format", "json").stdout)
    assert ours(told["effects"].items()) == [expected] * 6


def test_numbers_branches_and_interrupted_builds_outlast_a_lost_cell_and_a_move(platform, viewer, tmp_path):
    with brisk_controller(platform), StandIn(tmp_path / "1") as old, StandIn(tmp_path / "2") as new:
        for jenkins in (old, new):
            for url in (DEPLOY["repoURL"], *SCANNED):
                jenkins.push(url, {"main": "echo 'hello'"})
        search = team(
            "search",
            pipelines=pipelines("search", composedBundleRef={"name": "search"}),
            subjects=[{"kind": "Group", "name": "payments-group"}],
        )
        platform.push(
            {"cell.yaml": cell(jenkinsUrl=old.url)},
            tenant(jobs=JOBS, interruptedRetry="automatic", rehydrateBuilds=5),
            tenant("search") | {"teams/search.yaml": search},
            tenant("mobile", rehydrateDeadline="10m"),
        )
        with Sidecar(old, platform.api, "lts-1-config"), Sidecar(new, platform.api, "lts-2-config"):
            assert old.start() is None
            eventually(lambda: {rehydrated(platform, name) for name in platform.team_names} == {"Rehydrated"})
            build_a_little(old)
            lose_the_cell(platform, viewer, old)
            wait_for_numbers(old)
            platform.start_controller()
            new.start(wait=False)
            go_on(platform, viewer, old)
            retry_by_hand(platform, viewer, old)
            move(platform, viewer, old, new)
        assert old.seen("errors") == new.seen("errors") == []
    assert "Traceback" not in platform.controller.log.read_text()


def build_a_little(jenkins):
    """The first scans of a new Team build every branch."""
    rest(jenkins)
    assert counts(jenkins, *BRANCHES) == [1, 1]
    run(jenkins, SECRET, "properties([parameters([string(name: 'TAG'), password(name: 'KEY')])])")
    run(jenkins, JOB)
    jenkins.push(DEPLOY["repoURL"], {"main": "hold 'checkout'"})
    with jenkins.holding("checkout") as until_held:
        assert jenkins.trigger(JOB)
        until_held()
        jenkins.command("checkout", JOB, COMMIT)
    jenkins.finished(JOB, 2)


def assert_no_secret_is_out(platform, viewer):
    places = [
        stored(platform).model_dump_json(),
        platform.controller.log.read_text(),
        request(platform.controller, "/teams/payments", viewer)[1],
        api(platform.controller, "teams/payments", viewer),
        *(platform.api.list(kind) for kind in ("teams", "cells", "events", "leases")),
        platform.api.list("configmaps", "varroa-system"),
    ]
    assert ["s3cret" in str(each) for each in places] == [False] * len(places)


def lose_the_cell(platform, viewer, jenkins):
    jenkins.push(DEPLOY["repoURL"], {"main": "hold 'run'"})
    with jenkins.holding("run") as until_held:
        assert jenkins.trigger_with(JOB, TAG="${v1}")
        until_held()
        assert jenkins.trigger_with(JOB, TAG="${v1}")
        assert jenkins.trigger_with(SECRET, TAG="s3cret-too", KEY="s3cret")
        assert jenkins.trigger(OTHER)
        until_in_effect(platform, viewer, True)
        running = {4: None, 3: None, 2: "SUCCESS", 1: "SUCCESS"}
        eventually(lambda: results(platform) == running and 2 in results(platform, job="secret"))
        eventually(lambda: results(platform, "search") == {1: None})
        assert_no_secret_is_out(platform, viewer)
        with failing(jenkins, "history"):
            assert jenkins.build(UNREPORTED)["number"] == 1
            jenkins.kill()

    # By its age a cell tells a Team that moves in from a new one.
    backdate(platform, "payments", LONG_AGO)
    file = secret_key("payments")
    eventually(
        lambda: LONG_AGO.encode() in base64.b64decode(word_in(jenkins.files[file], "secrets.payments"))
    )
    eventually(lambda: rehydrated(platform) == "NoReport")
    until_in_effect(platform, viewer, False)
    assert (results(platform), "rare" in stored(platform).jobs) == (running, False)

    crash(platform)
    shutil.rmtree(jenkins.home)
    jenkins.home.mkdir()
    assert jenkins.start() is None
    jenkins.loaded()


def wait_for_numbers(jenkins):
    """The controller is down. One Team's deadline is ten minutes, and the others have the default of thirty."""
    wait_longer(jenkins, minutes=8)
    for job in (HURRIED, OTHER, UNREPORTED):
        assert jenkins.trigger(job)
        why_waiting(jenkins, job, WAITS)
    wait_longer(jenkins, minutes=2)
    assert jenkins.finished(HURRIED, 1)
    assert (jenkins.builds(OTHER), jenkins.builds(UNREPORTED)) == ([], [])


def go_on(platform, viewer, jenkins):
    # The two are alike, and Jenkins would merge them if they met in its queue.
    for number in (105, 106):
        assert jenkins.finished(JOB, number)["causes"] == ["RemoteCause"]
        assert jenkins.parameters(JOB, number) == {"TAG": "${v1}"}
    assert [numbers(jenkins, job) for job in (OTHER, UNREPORTED, SECRET)] == [[102], [101], []]
    lost = api(platform.controller, "teams/payments", viewer)["interrupted"]
    assert {(each["job"], each["number"]): each["retry"] for each in lost} == {
        ("deploy", 3): "ordered",
        ("deploy", 4): "ordered",
        ("secret", 2): "impossible",
    }
    assert_no_secret_is_out(platform, viewer)
    assert_scanned_and_not_built(jenkins)

    eventually(lambda: rehydrated(platform, "mobile") == "DeadlinePassed")
    assert jenkins.trigger(HURRIED)
    assert numbers(jenkins, HURRIED) == [1, 101]


def assert_scanned_and_not_built(jenkins):
    eventually(lambda: {f"payments/{name}" for name in BRANCHES} <= jenkins.items.keys())
    rest(jenkins)
    assert counts(jenkins, *BRANCHES) == [0, 0]


def retry_by_hand(platform, viewer, jenkins):
    member = {"Authorization": f"Bearer {DEVELOPER_TOKEN}"}
    [lost] = eventually(lambda: api(platform.controller, "teams/search", member)["interrupted"])
    assert 'aria-label="Retry deploy #1"' in request(platform.controller, "/teams/search", member)[1]
    assert "Retry deploy" not in request(platform.controller, "/teams/search", viewer)[1]
    form = urlencode({"team": "search", "build": lost["retryAs"]})
    statuses = [request(platform.controller, "/retry", who, form)[0] for who in (viewer, member, member)]
    assert statuses == [403, 303, 303]
    assert jenkins.finished(OTHER, 103)
    assert request(platform.controller, "/retry", member, form)[0] == 303


def move(platform, viewer, old, new):
    assert new.booted() is None
    platform.push(
        {"cell.yaml": cell(jenkinsUrl=old.url, evacuate=True), "new.yaml": cell("lts-2", jenkinsUrl=new.url)}
    )
    eventually(lambda: JOB in new.items and new.trigger(JOB), 90)
    assert new.finished(JOB, 107)
    [left] = [name for name in old.items if name.startswith("search") and name.endswith("/deploy")]
    assert (numbers(new), numbers(old, left)) == ([107], [102, 103])
    assert_scanned_and_not_built(new)
    build_only_what_is_pushed_later(new)

    kept = dict.fromkeys([107, 106, 105, 2], "SUCCESS") | dict.fromkeys([4, 3], "INTERRUPTED")
    eventually(lambda: results(platform) == kept and rehydrated(platform) == "Rehydrated")
    assert platform.team("payments").is_ready
    page = request(platform.controller, "/teams/payments", viewer)[1]
    assert ("/job/payments/job/deploy/107/" in page, COMMIT[:12] in page) == (True, True)
    assert new.builds(SECRET) == []


def build_only_what_is_pushed_later(jenkins):
    def is_no_longer_quiet():
        one_more_pass(jenkins)
        return not any("quietSince" in file.read_text() for file in jenkins.home.rglob("varroa.json"))

    eventually(is_no_longer_quiet)
    for url in SCANNED:
        jenkins.push(url, {"main": "echo 'hello'", "new": "echo 'new'"})
    jenkins.tick(AT_TWO)
    rest(jenkins)
    assert counts(jenkins, *BRANCHES, "apps/api/new", "all/one/new") == [0, 0, 1, 1]
