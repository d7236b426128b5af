"""From a commit to a build: the real controller and API server, and a cell's real Groovy on the stand-in."""

import pytest

from tests.cluster.test_dashboard import api, request
from tests.jenkins.stories import API, DEPLOY, agent_of, run, tenant
from tests.support.jenkins import Sidecar, StandIn
from tests.support.manual import sample
from tests.support.platform import metric
from tests.support.repos import cell, settings, template
from tests.support.waiting import eventually

CELL = "jenkins/lts-1"


@pytest.fixture
def jenkins(platform, tmp_path):
    """It boots with two tenants already in the cluster."""
    with StandIn(tmp_path) as jenkins:
        jenkins.push(DEPLOY["repoURL"], {"main": "echo 'hello'"})
        jenkins.push(API["repoURL"], {})
        platform.push({"cell.yaml": cell(jenkinsUrl=jenkins.url)}, tenant(), tenant("search"))
        with Sidecar(jenkins, platform.api, "lts-1-config"):
            assert jenkins.start() is None
            platform.cli("status", "--wait", "--loaded", "--timeout", "60s")
            yield jenkins


def loaded(platform):
    """Of the Cell and of each Team."""
    objects = [platform.seen("cells", CELL), *map(platform.team, platform.team_names)]
    return [f"{each.condition('Loaded')['status']} {each.condition('Loaded')['reason']}" for each in objects]


def test_a_commit_becomes_a_build_and_a_tenant_that_leaves_keeps_only_its_history(platform, jenkins):
    assert loaded(platform) == ["True Loaded"] * 3
    assert platform.seen("cells", CELL).condition("Reachable")["status"] == "True"
    assert metric(platform.controller, f'varroa_cell_loaded{{cell="{CELL}"}}') == 1
    assert metric(platform.controller, 'varroa_tenants_loaded{status="True"}') == 2

    platform.put_secret(
        "team-payments/key",
        {"secret": "a${b"},
        labels={"varroa.dev/tenant-credential": "true"},
        annotations={"varroa.dev/credential-id": "key", "varroa.dev/credential-kind": "secretText"},
    )
    platform.push(tenant(templates=[template("rust")]))
    eventually(lambda: list(platform.secrets()[1]) == ["key"])
    platform.cli("status", "--wait", "--loaded")
    platform.cli(*sample("jenkins.md", "varroa-gitops status").text.split()[1:])
    uses_key = "withCredentials([string(credentialsId: 'key', variable: 'V')]) { echo env.V }"
    build = run(jenkins, "payments/deploy", f"node('payments-rust') {{ {uses_key} }}")
    assert (agent_of(jenkins, build)["cloud"], "a${b" in build["log"]) == ("payments", True)
    assert run(jenkins, "search/deploy", f"node {{ {uses_key} }}")["result"] == "FAILURE"

    # The stand-in has only the plugins that the runtime touches, and that must not pass for a whole Jenkins.
    verify = sample("jenkins.md", "kubectl --namespace").text.splitlines()[1]
    words = verify.replace("http://127.0.0.1:8080", jenkins.url).split()[1:]
    answers, plugins, fix, *steps = platform.cli(*words, code=1).stdout.splitlines()
    assert (plugins.startswith("FAIL  plugins: missing"), "cell values" in fix) == (True, True)
    assert [step.partition(":")[0] for step in (answers, *steps)] == [
        f"pass  {name}"
        for name in (
            *("Jenkins", "revision", "identity", "agent"),
            *("own credential", "other's credential", "cloud's token", "clean-up"),
            *("limits", "cancelInProgress", "plainLabels"),
            *("cron backstop", "interrupted builds", "rehydration"),
        )
    ]

    platform.push(dict.fromkeys(tenant()))
    eventually(lambda: platform.team_names == ["search"])
    platform.cli("status", "--wait", "--loaded")
    [kept] = [
        item for name, item in jenkins.items.items() if name.endswith("/deploy") and "search" not in name
    ]
    assert (kept["disabled"], len(kept["builds"])) == (True, 1)
    assert not [each for each in (*jenkins.clouds, *jenkins.credentials) if "payments" in str(each)]


def test_a_failed_item_a_refused_load_and_a_restart_all_show(platform, jenkins):
    viewer = {"Authorization": f"Bearer {platform.product.viewer_token()}"}
    unreadable = jenkins.home / "jobs/payments/jobs/other/config.xml"
    unreadable.parent.mkdir()
    unreadable.write_text("<of-a-missing-plugin/>")
    platform.push(tenant(jobs=[DEPLOY, DEPLOY | {"name": "other"}]))
    eventually(lambda: loaded(platform) == ["False ItemFailed", "False ItemFailed", "True Loaded"])
    assert "job other: " in platform.team("payments").condition("Loaded")["message"]
    assert "job other: " in platform.cli("status", "--wait", "--loaded", "--timeout", "1s", code=1).stdout
    rows = api(platform.controller, "teams", viewer)["teams"]
    assert {row["name"]: row["jenkins"] for row in rows} == {"payments": "failed", "search": "loaded"}
    assert [row["key"] for row in api(platform.controller, "status", viewer)["failingCells"]] == [CELL]
    for page in ("/", "/cells", "/teams/payments"):
        assert "job other" in request(platform.controller, page, viewer)[1]
    assert metric(platform.controller, f'varroa_cell_loaded{{cell="{CELL}"}}') == 0
    assert metric(platform.controller, f'varroa_cell_reachable{{cell="{CELL}"}}') == 1

    tool = {"toolLocation": {"locations": [{"key": "jdk", "home": "/"}]}}
    throws = tenant(templates=[template("java", nodeProperties=[tool])])
    platform.push(throws, {"settings.yaml": settings(invalidTemplates="pass")})
    eventually(lambda: loaded(platform) == ["False LoadRefused", "False LoadRefused", "True Loaded"])
    assert "toolLocation" in platform.seen("cells", CELL).condition("Loaded")["message"]
    platform.push(tenant())
    eventually(lambda: loaded(platform) == ["True Loaded"] * 3)

    started = platform.seen("cells", CELL).status["startedAt"]
    jenkins.stop()
    eventually(lambda: loaded(platform) == ["Unknown CellSilent"] * 3)
    assert jenkins.start() is None
    eventually(lambda: loaded(platform) == ["True Loaded"] * 3)
    found = platform.seen("cells", CELL)
    assert found.status["startedAt"] > started
    eventually(lambda: any(event.startswith("Restarted: ") for event in platform.events(found)))


def test_a_tenant_that_leaves_while_the_sidecar_is_down_still_loses_its_files(platform, tmp_path):
    with StandIn(tmp_path) as jenkins:
        platform.push({"cell.yaml": cell(jenkinsUrl=jenkins.url)}, tenant(), tenant("search"))
        with Sidecar(jenkins, platform.api, "lts-1-config"):
            assert jenkins.start() is None
            platform.cli("status", "--wait", "--loaded", "--timeout", "60s")
        kept = {name: text for name, text in jenkins.files.items() if "payments" not in name}

        platform.push(dict.fromkeys(tenant()))

        eventually(lambda: "no longer has" in platform.seen("cells", CELL).condition("Loaded")["message"])
        # No sidecar runs, so a file that was removed by mistake would not come back.
        eventually(lambda: loaded(platform) == ["True Loaded"] * 2, 60)
        assert jenkins.files == kept
        assert (jenkins.clouds, "payments" in jenkins.items) == (["search"], False)
