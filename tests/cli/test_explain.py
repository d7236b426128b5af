import json

import pytest

from tests.cli.test_offline_commands import run
from tests.support.repos import bundle, dump, manifest, pipelines, settings, team, write_files

RULES = [{"job": "pr-*", "runs": "7d"}, {"job": "release/**", "runs": "365d"}, {"job": "pr-1", "runs": "1d"}]
LIMITS = [
    {"name": "deploys", "jobs": ["deploy/*", "release/**"], "max": 1},
    {"name": "all", "jobs": ["*/**"], "max": 4},
]
EXPORTS = [{"job": "release/*", "callers": ["b", "c"]}, {"locks": ["prod"], "callers": ["b"]}]


def binding(kind, who, role, **scope):
    subjects = [{"kind": kind, "name": who}]
    return manifest("VarroaRoleBinding", who, roleRef=role, subjects=subjects, scope={"tenants": [scope]})


@pytest.fixture
def explain(tmp_path):
    spec = pipelines(
        "a",
        retention={"runs": "30d", "jobs": RULES},
        concurrencyLimits=LIMITS,
        exports=EXPORTS,
        cronGrace="9m",
        composedBundleRef={"name": "a"},
    )
    files = {
        "a.yaml": team("a", pipelines=spec, members=["member", "narrowed"]),
        "bundle-a.yaml": bundle("a", {"itemRef": {"name": "own"}}),
        "catalog/pipeline-templates/own.yaml": dump(
            [{"name": x, "jenkinsfile": "own"} for x in ("own", "both")]
        ),
        "catalog/pipeline-templates/fleet.yaml": dump(
            [{"name": x, "jenkinsfile": "fleet"} for x in ("fleet", "both")]
        ),
        "g1.yaml": binding("User", "narrowed", "developer", name="a", jobs=["test/*"]),
        "g2.yaml": binding("Group", "auditors", "viewer", name="a"),
        "g3.yaml": binding("User", "mistyped", "developper", name="a"),
        "b.yaml": team("b", pipelines=pipelines("b")),
        "plain.yaml": team("plain"),
    }
    write_files(
        tmp_path,
        files,
        {
            "s.yaml": settings(retention={"runs": "90d"}, pipelineTemplates=["fleet"]),
            "bad.yaml": team("bad", pipelines={}),
        },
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


@pytest.mark.parametrize(
    ("asked", "allowed", "may_start"),
    [
        ("member a deploy/x", True, True),
        ("member b deploy/x", False, False),
        ("someone a deploy/x --group a-group", True, True),
        ("narrowed a test/x", True, True),
        ("narrowed a deploy/x", False, False),
        ("narrowed a deploy/x --group auditors", True, False),
        ("auditors a test/x", False, False),
        ("mistyped a test/x --group a-group", False, False),
    ],
)
def test_bindings_decide_for_those_they_name_and_membership_for_the_rest(explain, asked, allowed, may_start):
    answer = explain("access", *asked.split())
    assert (answer["allowed"], answer["mayStart"]) == (allowed, may_start)


def test_a_tenants_own_template_wins_over_the_fleets_and_no_other_tenant_gets_it(explain):
    found = [
        explain("template", name, each)["template"] for name in "ab" for each in ("own", "both", "fleet")
    ]
    assert [each and each["folder"] for each in found] == ["a", "a", "", None, "", ""]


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
