"""The fields of jobs.yaml, and libraries, as `check` reads them."""

import base64
import json
import re
import subprocess

import pytest
import yaml

from gitops.bundles.content import Content, Job
from gitops.bundles.cron import cron_faults, every
from gitops.features.teams.credentials import summary
from gitops.model import names
from gitops.sync.plan_changes import template_changes
from tests.support import repos
from tests.support.github_app import app_key, pem
from tests.support.manual import in_a_sentence
from tests.support.programs import provide

PLAIN = {"name": "api", "repoURL": "https://git.example.com/acme/api.git"}
HUB = PLAIN | {"repoURL": "https://github.com/acme/api.git", "pullRequests": True}
STEPS = {"name": "steps", "repoURL": "https://git.example.com/acme/steps.git"}


def offline(jobs=(), libraries=()):
    files = {"jobs.yaml": jobs, "libraries.yaml": libraries}
    files = {name: each if isinstance(each, str) else repos.dump(list(each)) for name, each in files.items()}
    files["bundle.yaml"] = "jobs: [jobs.yaml]\nlibraries: [libraries.yaml]\nvariables: [variables.yaml]"
    files["variables.yaml"] = "paused: true\ndays: 7"
    return repos.Offline(repos.CELL, repos.tenant(), {f"bundles/payments/{n}": t for n, t in files.items()})


def given(entry):
    result = offline([entry])
    assert result.errors == []
    [job] = result.folder()["jobs"] + result.folder().get("organizations", [])
    return job


RESERVED_NAMES = [
    *(
        "GIT_SSH_COMMAND",
        "git_ssh",
        "GIT_CONFIG_COUNT",
        "GIT_ASKPASS",
        "GIT_DIR",
        "GIT_TRACE2",
        "GIT_EXEC_PATH",
    ),
    *("Path", "HOME", "XDG_CONFIG_HOME", "LD_PRELOAD", "BASH_ENV", "SSH_ASKPASS", "OPENSSL_CONF"),
    *("PATH+MINE", "GIT_SSH=x", "GIT_ßH"),
]
USUAL_NAMES = [
    "GIT_BRANCH",
    "GIT_TAG",
    "GIT_DIRTY",
    "ENV",
    "CHART_PATH",
    "PATH_PREFIX",
    "SSH_HOST",
    "LDFLAGS",
]
GOOD_CRON = [
    "H 2 * * *",
    "*/15 0-23/2 1,15 1-12 0-7",
    "H(0-29)/10 H/24 H/28 H H/7",
    "0 0 31 2 *",
    "05\t4 * * *",
    "*/90 * * * *",
    "@midnight",
    "TZ=Europe/London\r\n\n  # a comment\n H H * * * \n@weekly",
    "TZ=PST\n@daily",
]
BAD_CRON = {
    "": "no schedule",
    "TZ=UTC\n# nothing": "no schedule",
    "0 0 2 * * *": "this has 6",
    "H 2 * * * # nightly": "this has 7",
    "60 * * * *": "minute '60' is not within 0 to 59",
    "* * 0 * *": "within 1 to 31",
    "* * * * 8": "within 0 to 7",
    "* * * * MON": "cannot be read",
    "* * ? * *": "cannot be read",
    "5/15 * * * *": "cannot be read",
    "1,,2 * * * *": "cannot be read",
    "h * * * *": "cannot be read",
    "* 22-2 * * *": "backwards",
    "* H(5-2) * * *": "backwards",
    "*/0 * * * *": "step of 0",
    "H/61 * * * *": "step above 60",
    "H H H/29 * *": "step above 28",
    "H(0-4)/6 * * * *": "step above 5",
    "@reboot": "no alias",
    "TZ=Europe/Londn\n@daily": "no time zone",
    "TZ=UTC H 2 * * *": "no time zone",
    "\nTZ=UTC\n@daily": "only the first line",
}


def test_cron_is_read_by_the_grammar_of_jenkins():
    assert [text for text in GOOD_CRON if list(cron_faults(text))] == []
    for text, words in BAD_CRON.items():
        assert words in next(cron_faults(text))[1].replace('"', "'"), text
    assert not any(list(cron_faults(every(minutes))) for minutes in range(1, 3000))
    assert [every(each) for each in (1, 45, 60, 240)] == [
        "* * * * *",
        "H/30 * * * *",
        "H * * * *",
        "H H/4 * * *",
    ]


def test_the_natural_ways_to_write_a_job():
    job = given(
        PLAIN
        | {
            "description": "Costs ${HOME}\non two lines",
            "disabled": "${paused}",
            "orphanedBranches": {"keepDays": "${days}"},
            "triggers": {"cron": ["TZ=UTC", "@daily"], "push": True, "scanEvery": "1h30m"},
            "parameters": [
                {"name": "TAG", "default": 12},
                {"name": "DRY", "default": True},
                {"name": "WHERE", "choices": ["eu", "us", 3], "default": "us"},
            ],
        }
    )

    assert (job["description"], job["disabled"]) == ("Costs ${HOME}\non two lines", True)
    assert job["orphanedBranches"] == {"keepDays": 7}
    assert job["triggers"] == {"cron": "TZ=UTC\n@daily", "push": True, "scanMinutes": 90}
    assert job["parameters"] == [
        {"name": "TAG", "type": "string", "default": "12"},
        {"name": "DRY", "type": "boolean", "default": True},
        {"name": "WHERE", "type": "choice", "choices": ["us", "eu", "3"]},
    ]


@pytest.mark.parametrize(
    ("fields", "kind", "api", "path", "credential"),
    [
        ({"credentialsId": "t"}, "github", "https://api.github.com", "acme/api", "t"),
        (
            {"repoURL": "https://octo.ghe.com/a/b", "forge": "github"},
            "github",
            "https://api.octo.ghe.com",
            "a/b",
            None,
        ),
        (
            {"repoURL": "git@github.com:a/b.git", "credentialsId": "k"},
            "github",
            "https://api.github.com",
            "a/b",
            None,
        ),
        (
            {"repoURL": "https://Git.X.io:443/a/b/", "forge": "GitHub"},
            "github",
            "https://git.x.io/api/v3",
            "a/b",
            None,
        ),
        (
            {"repoURL": "https://gitlab.x.io:8443/a/b/c", "apiCredentialsId": "t"},
            "gitlab",
            "https://gitlab.x.io:8443",
            "a/b/c",
            "t",
        ),
        ({"repoURL": "https://codeberg.org/a/b"}, "gitea", "https://codeberg.org", "a/b", None),
        (
            {"repoURL": "https://x.io/git/a/b", "forge": "gitea", "serverURL": "https://x.io/git/"},
            "gitea",
            "https://x.io/git",
            "a/b",
            None,
        ),
        (
            {"repoURL": None, "organization": "https://gitlab.com/groups/a/b"},
            "gitlab",
            "https://gitlab.com",
            "a/b",
            None,
        ),
    ],
)
def test_the_forge_is_worked_out_from_the_address(fields, kind, api, path, credential):
    forge = given(HUB | fields)["forge"]
    assert (forge["kind"], forge["api"], forge["path"], forge.get("credentialsId")) == (
        kind,
        api,
        path,
        credential,
    )


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"cron": "@daily"}, "cron"),
        ({"triggers": [{"cron": "@daily"}]}, "triggers"),
        ({"triggers": {"cron": ["@daily", "@never"]}}, "triggers.cron[1]"),
        ({"triggers": {"cron": {"at": 2}}}, "triggers.cron"),
        ({"triggers": {"scanEvery": 15}}, "triggers.scanEvery"),
        ({"triggers": {"scanEvery": "90s"}}, "triggers.scanEvery"),
        ({"triggers": {"scanEvery": "31d"}}, "triggers.scanEvery"),
        ({"disabled": "maybe"}, "disabled"),
        ({"description": "a\0b"}, "description"),
        ({"parameters": {"TAG": "x"}}, "parameters"),
        ({"parameters": ["TAG"]}, "parameters[0]"),
        ({"parameters": [{"name": "a"}, {"name": "A"}]}, "parameters[1].name"),
        ({"parameters": [{"name": "A B"}]}, "parameters[0].name"),
        *(({"parameters": [{"name": name}]}, "parameters[0].name") for name in RESERVED_NAMES),
        ({"parameters": [{"name": "A", "type": "password"}]}, "parameters[0].type"),
        ({"parameters": [{"name": "A", "type": "choice"}]}, "parameters[0].choices"),
        ({"parameters": [{"name": "A", "choices": ["a"], "default": "b"}]}, "parameters[0].default"),
        ({"parameters": [{"name": "A", "type": "boolean", "default": "b"}]}, "parameters[0].default"),
        ({"orphanedBranches": {"keepDays": -1}}, "orphanedBranches.keepDays"),
        ({"pullRequests": True}, "repoURL"),
        ({"forge": "bitbucket"}, "forge"),
        ({"organization": "https://github.com/acme"}, "organization"),
        ({"repoURL": None, "organization": "acme"}, "organization"),
        ({"repoURL": None, "organization": "https://github.com/acme/api"}, "organization"),
        ({"repoURL": None, "organization": "https://hunter2@github.com/acme"}, "organization"),
        (HUB | {"branch": "main"}, "pullRequests"),
        (HUB | {"pullRequests": {"trust": "everyone"}}, "pullRequests.trust"),
        (HUB | {"repoURL": "https://gitlab.com/a/../b"}, "repoURL"),
        (HUB | {"repoURL": "git@github.com:a/b"}, "credentialsId"),
        (HUB | {"serverURL": "https://elsewhere.example.com"}, "serverURL"),
        (HUB | {"credentialsId": "a", "apiCredentialsId": "b"}, "apiCredentialsId"),
        (HUB | {"triggers": {"push": False}}, "triggers.push"),
    ],
)
def test_a_fault_skips_its_job_alone(fields, field):
    result = offline([PLAIN | {"name": "other"}, PLAIN | fields])

    assert result.errors == [("JobSkipped", f"[1].{field}")]
    assert "hunter2" not in str(result.diagnostics)
    assert ([job["name"] for job in result.folder()["jobs"]], result.folder()["jobsAreComplete"]) == (
        ["other"],
        False,
    )


def test_each_fault_has_its_line():
    text = "- name: a\n  repoURL: https://x.io/a\n  triggers:\n    cron: 61 * * * *\n"
    text += "  parameters:\n    - name: A\n      typ: choice"
    found = offline(text, "name: steps\nrepoURL: https://x.io/a\nimplicit: true").diagnostics

    assert sorted(
        (each.file.rpartition("/")[2], each.line, each.field) for each in found if each.is_error
    ) == [
        ("jobs.yaml", 4, "[0].triggers.cron"),
        ("jobs.yaml", 7, "[0].parameters[0].typ"),
        ("libraries.yaml", 3, "implicit"),
    ]


def test_a_skipped_library_keeps_the_others_from_being_removed():
    result = offline(
        libraries=[STEPS, STEPS, STEPS | {"name": "a@b"}, STEPS | {"name": "c", "repoURL": "/etc"}]
    )

    assert result.errors == [("LibrarySkipped", field) for field in ("[1].name", "[2].name", "[3].repoURL")]
    assert (result.folder()["libraries"], result.folder()["keepsLibraries"]) == (
        [STEPS | {"implicit": False}],
        True,
    )


def test_what_uses_no_new_field_is_stored_and_rendered_without_them():
    stored = json.loads(Content(jobs=[Job(**PLAIN)]).model_dump_json())

    assert list(stored) == ["entries", "jobs", "pipelineTemplates", "findings", "faults"]
    assert list(stored["jobs"][0]) == ["name", "repoURL", "scriptPath", "branch", "credentialsId"]
    assert list(offline([PLAIN]).folder()) == ["displayName", "clouds", "jobsAreComplete", "jobs", "role"]
    assert list(given(PLAIN)) == ["name", "repoURL", "scriptPath", "id"]


def test_content_keeps_the_new_parts_through_storage_and_faults():
    result = offline([HUB, {"name": "all", "organization": "https://github.com/acme"}], [STEPS])
    content = result.preview.assessments["payments"].content

    assert Content.unpack(content.pack()).meaning == content.with_faults([]).meaning == content.meaning
    assert [job.name for job in content.jobs] == ["api"]
    for part in ("organizations", "libraries"):
        assert content.model_copy(update={part: []}).meaning != content.meaning


def test_plan_tells_of_jobs_and_libraries():
    before = offline([PLAIN], [STEPS])
    jobs = [
        PLAIN | {"triggers": {"cron": "@daily"}},
        {"name": "all", "organization": "https://github.com/acme"},
    ]
    changes = template_changes(before.preview, offline(jobs, [STEPS | {"defaultVersion": "v2"}]).preview)

    assert [(each.action, re.sub("['\"]", "", each.subject), each.detail) for each in changes] == [
        ("changed", "job payments/api", "changes triggers"),
        ("changed", "library steps", "changes defaultVersion"),
        ("added", "organization folder payments/all", ""),
    ]


def test_the_examples_of_the_manual_pass():
    blocks = re.findall(r"```yaml\n(- name.*?)```", (repos.ROOT / "docs/jobs.md").read_text(), re.DOTALL)
    *jobs, libraries = blocks
    result = offline("".join(jobs), libraries)

    assert result.errors == []
    assert len(result.folder()["libraries"]) == len(yaml.safe_load(libraries))


def credential(kind, **data):
    annotations = {names.CREDENTIAL_ID_ANNOTATION: "it", names.CREDENTIAL_KIND_ANNOTATION: kind}
    encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
    found = summary({"metadata": {"annotations": annotations}, "data": encoded})
    return found.get("credential") or found["unusable"][0]


def test_certificates_and_github_apps_are_credentials():
    common = {"id": "it", "description": ""}
    assert credential("certificate", keystore=b"\x30\x82\xff") == common | {
        "kind": "certificate",
        "keystore": "MIL/",
        "password": "",
    }
    app = {"kind": "githubApp", "appID": "12", "privateKey": "key\n", "owner": "acme", "apiUri": ""}
    assert credential("githubApp", appID=b"12\n", privateKey=b"key\n", owner=b"acme\n") == common | app
    assert "PKCS#12" in credential("certificate", keystore=b"-----BEGIN CERTIFICATE-----")
    assert "PKCS#8" in credential("githubApp", appID=b"1", privateKey=b"-----BEGIN RSA PRIVATE KEY-----")
    assert "apiUri" in credential("githubApp", appID=b"1", privateKey=b"k", apiUri=b"file:///etc")
    assert "needs the key appID" in credential("githubApp", privateKey=b"k")


def test_the_manual_converts_the_key_that_github_gives(tmp_path):
    provide("openssl", "openssl")
    (tmp_path / "key.pem").write_text(given := pem(app_key()))
    assert "PKCS#8" in credential("githubApp", appID=b"1", privateKey=given.encode())
    converted = subprocess.check_output(
        in_a_sentence("openssl pkcs8 -topk8 -nocrypt -in").split(), cwd=tmp_path
    )
    assert "BEGIN PRIVATE KEY" in credential("githubApp", appID=b"1", privateKey=converted)["privateKey"]


def test_a_parameter_may_have_a_name_that_only_resembles_one_of_gits_variables():
    entry = {"name": "a", "repoURL": "https://x.io/a", "parameters": [{"name": name} for name in USUAL_NAMES]}

    assert [
        each["name"] for each in offline(json.dumps([entry])).folder()["jobs"][0]["parameters"]
    ] == USUAL_NAMES
