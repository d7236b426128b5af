import json

import pytest

from tests.cli.test_offline_commands import run
from tests.support.repos import pipelines, settings, team, write_files

RULES = [{"job": "pr-*", "runs": "7d"}, {"job": "release/**", "runs": "365d"}, {"job": "pr-1", "runs": "1d"}]
LIMITS = [
    {"name": "deploys", "jobs": ["deploy/*", "release/**"], "max": 1},
    {"name": "all", "jobs": ["*/**"], "max": 4},
]
EXPORTS = [{"job": "release/*", "callers": ["b", "c"]}, {"locks": ["prod"], "callers": ["b"]}]


@pytest.fixture
def explain(tmp_path):
    spec = pipelines(
        "a",
        retention={"runs": "30d", "jobs": RULES},
        concurrencyLimits=LIMITS,
        exports=EXPORTS,
        cronGrace="9m",
    )
    files = {
        "a.yaml": team("a", pipelines=spec),
        "b.yaml": team("b", pipelines=pipelines("b")),
        "plain.yaml": team("plain"),
    }
    write_files(
        tmp_path,
        files,
        {"s.yaml": settings(retention={"runs": "90d"}), "bad.yaml": team("bad", pipelines={})},
    )

    def explain(*arguments, code=0):
        result = run("explain", *arguments, "--repo", tmp_path, "--format", "json")
        assert result.exit_code == code, result.output
        return result.stderr if code else json.loads(result.stdout)

    return explain


@pytest.mark.parametrize(
    ("name", "job", "window", "rule"),
    [
        ("a", "pr-1", "7d", "spec.pipelines.retention.jobs[0]"),
        ("a", "release/x/y", "90d", "spec.pipelines.retention.jobs[1]"),
        ("a", "release", "30d", "spec.pipelines.retention.runs"),
        ("a", "pr-1/x", "30d", "spec.pipelines.retention.runs"),
        ("b", "pr-1", "90d", None),
    ],
)
def test_the_first_job_rule_wins_then_the_tenant_then_the_store_which_caps_all(
    explain, name, job, window, rule
):
    answer = explain("retention", name, job)
    assert (answer["window"], answer["rule"]) == (window, rule)


def test_every_limit_that_matches_applies(explain):
    found = [explain("limits", "a", job)["limits"] for job in ("deploy/x", "deploy/x/y", "api")]
    assert found == [["deploys", "all"], ["all"], []]


@pytest.mark.parametrize(
    ("caller", "what", "allowed"),
    [
        ("c", ["--job", "release/x"], True),
        ("c", ["--job", "release/x/y"], False),
        ("b", ["--lock", "prod"], True),
        ("c", ["--lock", "prod"], False),
        ("b", ["--lock", "release/x"], False),
        ("b", ["--job", "prod"], False),
        ("a", ["--lock", "anything"], True),
    ],
)
def test_an_export_allows_only_its_own_callers_and_its_own_job_or_locks(explain, caller, what, allowed):
    assert explain("export", caller, "a", *what)["allowed"] is allowed


def test_the_seven_settings_have_their_defaults_filled_in(explain):
    answer = explain("team", "a")
    assert (len(answer), answer["cronGrace"], answer["rehydrateBuilds"], answer["cronBackstop"]) == (
        7,
        "9m",
        10,
        True,
    )


def test_it_gives_no_answer_where_there_is_none(explain):
    assert "no spec.pipelines" in explain("team", "plain", code=2)
    assert 'did you mean "plain"' in explain("team", "plian", code=2)
    assert "bad.yaml:" in explain("team", "bad", code=1)
    assert "either --job or --lock" in explain("export", "b", "a", code=2)
