"""What a cell's runtime is told, and what follows from its answer."""

import asyncio

import pytest
import yaml

from gitops.features.cells.jcasc import RUNTIME_KEY
from gitops.features.cells.left_over import removal_request
from gitops.features.cells.loaded import cell_loaded, reachable, team_loaded
from gitops.features.cells.objects import KEY_FILE
from gitops.features.cells.plugins import PLUGINS
from gitops.features.cells.runtime_data import digest_in
from gitops.features.cells.verify import build_steps, plugins_step
from gitops.jenkins import runtime
from gitops.jenkins.report import Failure, NoReport, ProbeResult, Report
from tests.support.repos import CELL, Offline, cell, dump, lifted, template, tenant

API = {"name": "api", "repoURL": "https://git.example.com/api.git"}
FILE, SECRET = "varroa-tenant-payments.yaml", "varroa-tenant.payments.credentials.yaml"
GIVEN = {RUNTIME_KEY: "r", FILE: "f", SECRET: "s", "varroa-tenant-search.yaml": "x"}
CLOSED = NoReport(False, "NoAnswer", "nothing accepts connections there")


def with_jobs(*jobs):
    return {
        "bundles/payments/bundle.yaml": "jobs: [jobs.yaml]",
        "bundles/payments/jobs.yaml": dump(list(jobs)),
    }


def report(changed=(), **fields):
    return Report(
        **{"now": 2, "started_at": 1, "busy": False, "files": GIVEN | dict(changed), "failures": []} | fields
    )


def test_the_only_script_is_the_runtimes_and_it_comes_after_all_data():
    result = lifted([], with_jobs(API))
    files = {name: text for each in result.of_kind("ConfigMap") for name, text in each["data"].items()}
    entries = [
        entry
        for name in sorted([*files, SECRET])
        for entry in yaml.safe_load(files.get(name, "jobs: [{}]"))["jobs"]
    ]
    assert (
        [entry for entry in entries if "script" in entry] == [{"script": runtime.BOOTSTRAP}] == entries[-1:]
    )
    assert "${" not in files[RUNTIME_KEY]


def test_a_tenants_text_reaches_the_runtime_with_nothing_for_jcasc_to_expand():
    result = lifted([], with_jobs(API | {"branch": "${readFile:/x} ^${a"}))
    assert "${" not in result.jcasc_text()
    assert result.folder()["jobs"][0]["branch"] == "${readFile:/x} ^${a"


def test_a_template_cannot_pass_off_a_digest_for_its_file():
    forged = f"a\n    varroa.digest.{FILE}: forged\nb"
    honest, forging = (lifted([template("x", yaml=text)]).jcasc_text() for text in ("a: b", forged))
    assert "forged" in forging
    assert digest_in(FILE, forging) not in ("forged", digest_in(FILE, honest), None)


def test_one_active_cell_is_the_home_of_a_tenants_triggers():
    cells = {f"cells/lts-{n}.yaml": cell(f"lts-{n}") for n in (1, 2, 3)}
    result = Offline(cells, tenant(members=2, standby=1))
    assert [result.folder(cell=f"lts-{n}")["role"] for n in (1, 2, 3)] == ["home", "active", "standby"]


@pytest.mark.parametrize(
    ("files", "is_complete"),
    [
        (with_jobs(API), True),
        (with_jobs(), True),
        (with_jobs(API, {"name": "web", "repoUrl": "https://git.example.com/web.git"}), False),
        (with_jobs(API) | {"bundles/payments/jobs.yaml": "[oops"}, False),
        ({"composed/payments.yaml": None}, False),
    ],
)
def test_a_job_that_is_missing_by_mistake_does_not_count_as_removed(files, is_complete):
    assert Offline(CELL, tenant(), files).folder()["jobsAreComplete"] is is_complete


@pytest.mark.parametrize(
    ("answer", "on_cell", "on_team"),
    [
        (None, "Unknown CellSilent", "Unknown CellSilent"),
        (CLOSED, "Unknown CellSilent", "Unknown CellSilent"),
        (
            NoReport(True, "RuntimeNotRunning", "no runtime"),
            "Unknown RuntimeNotRunning",
            "Unknown CellSilent",
        ),
        (report(), "True Loaded", "True Loaded"),
        (report({SECRET: "older"}), "Unknown CatchingUp", "Unknown CatchingUp"),
        (report({"varroa-tenant-search.yaml": "older"}), "Unknown CatchingUp", "True Loaded"),
        (report({"varroa-tenant-left.yaml": "x"}), "Unknown CatchingUp", "True Loaded"),
        (report({FILE: "older"}, refusal="bad"), "False LoadRefused", "False LoadRefused"),
        (report(refusal="bad"), "False LoadRefused", "True Loaded"),
        (report(fault="no class"), "False RuntimeFailed", "False RuntimeFailed"),
        (
            report(failures=[Failure(team="search", item="job a", message="m")]),
            "False ItemFailed",
            "True Loaded",
        ),
        (
            report(failures=[Failure(team="payments", item="job a", message="m")]),
            "False ItemFailed",
            "False ItemFailed",
        ),
        (
            report(failures=[Failure(team="payments", item="job a", message="m", waiting=True)]),
            "Unknown WaitingForBuilds",
            "Unknown WaitingForBuilds",
        ),
    ],
)
def test_loaded_is_true_only_on_evidence_and_a_tenant_is_judged_by_its_own_files(answer, on_cell, on_team):
    found = cell_loaded(answer, GIVEN), team_loaded("payments", {"jenkins/lts-1": (answer, GIVEN)})
    assert [f"{each.status} {each.reason}" for each in found] == [on_cell, on_team]


def test_a_file_that_the_cluster_no_longer_has_is_named_with_the_cure():
    message = cell_loaded(report({"varroa-tenant-left.yaml": "x"}), GIVEN).message
    assert (
        "varroa-tenant-left.yaml, which the cluster no longer has; if this lasts, delete the pod" in message
    )


def test_a_file_counts_as_left_over_only_if_a_whole_fresh_list_lacks_it():
    [found] = Offline(CELL).preview.facts.cells

    def request(**by_kind):
        class Client:
            async def list_all(self, api, namespace, selector):
                assert (namespace, selector) == ("jenkins", found.spec.config_label)
                if by_kind[api.kind] is None:
                    raise ConnectionError
                return [{"data": {name: ""}} for name in by_kind[api.kind]]

        return asyncio.run(removal_request(Client(), found, report()))

    maps, secrets = [RUNTIME_KEY, "varroa-tenant-search.yaml"], [KEY_FILE]
    assert request(ConfigMap=maps, Secret=secrets) == {
        "leftOver": {"asOf": 2, "files": {FILE: "f", SECRET: "s"}}
    }
    assert request(ConfigMap=[*maps, FILE], Secret=[*secrets, SECRET]) is None
    assert request(ConfigMap=[], Secret=secrets) is request(ConfigMap=maps, Secret=[]) is None
    with pytest.raises(ConnectionError):
        request(ConfigMap=maps, Secret=None)


def test_nothing_is_loaded_by_default():
    empty = Report(now=2, started_at=1, busy=False, files={}, failures=[])
    found = [team_loaded("payments", {}), team_loaded("payments", {"c": (empty, {})}), cell_loaded(empty, {})]
    assert [each.status for each in found] == ["Unknown"] * 3


def test_the_worst_of_a_tenants_active_cells_decides():
    failing = report(failures=[Failure(team="payments", item="job api", message="disk full")])
    loaded = team_loaded("payments", {"a": (report(), GIVEN), "b": (CLOSED, GIVEN), "c": (failing, GIVEN)})
    assert (loaded.status, loaded.message) == ("False", "on c, job api: disk full")


def test_an_unreachable_cell_keeps_the_time_at_which_it_fell_silent():
    first = reachable(CLOSED, {}, "2026-01-01T00:00:00Z")
    assert "since 2026-01-01T00:00:00Z: nothing accepts connections" in first.message
    assert [reachable(each, first.to_json(), "2026-01-02T00:00:00Z") for each in (CLOSED, None)] == [
        first
    ] * 2


@pytest.mark.parametrize(
    ("plugins", "result", "words"),
    [
        (PLUGINS | {"extra": "1"}, "pass", "are active, at the pinned versions"),
        (PLUGINS | {"git": "0.1"}, "pass", "not at the pinned version: git 0.1"),
        ({name: PLUGINS[name] for name in PLUGINS if name != "git"}, "FAIL", "missing or not active: git"),
    ],
    ids=["as pinned", "another version", "missing"],
)
def test_verify_fails_on_a_missing_plugin_and_only_names_another_version(plugins, result, words):
    step = plugins_step(report(plugins=plugins))
    assert (step.result, step.detail.endswith(words)) == (result, True)
    assert ("cell values" in (step.fix or "")) == (result == "FAIL")


SAW = {"agent": "payments-default-x", "own": "true", "foreign": "false", "token": "false"}


@pytest.mark.parametrize(
    ("fields", "failed", "words"),
    [
        ({"user": "anonymous"}, "identity", "create the user svc-payments"),
        ({"saw": {}, "why": "All nodes are offline"}, "agent", "All nodes are offline"),
        ({"saw": {"agent": "a"}}, "credentials", "ended early"),
        ({"saw": SAW | {"own": "false"}}, "own credential", "UseItemPermission"),
        ({"saw": SAW | {"foreign": "true"}}, "other's credential", "can use a credential of search"),
        ({"saw": SAW | {"token": "true"}}, "cloud's token", "can use the token"),
        ({"left_over": "payments/x: busy"}, "clean-up", "payments/x"),
        ({"error": "no folder"}, "build", "no folder"),
    ],
)
def test_each_step_of_verify_that_fails_gives_its_cause_and_a_fix(fields, failed, words):
    probe = ProbeResult(**{"id": 1, "done": True, "user": "svc-payments", "saw": SAW} | fields)
    [step] = [each for each in build_steps(probe, "payments", "search") if each.result == "FAIL"]
    assert (step.name, bool(step.fix)) == (failed, True)
    assert words in f"{step.detail} {step.fix}"
