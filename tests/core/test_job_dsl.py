"""The generated Groovy, run by real Groovy against stand-ins for Jenkins, which cannot be run here."""

import base64
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from gitops.core import job_dsl
from gitops.core.credentials import project
from tests.core.test_credentials import secret
from tests.support.repos import ROOT, dump, lifted, pipelines, team

HOSTILE = "'''\"\"\" ${System.exit(7)} ${readFile:/x} \\u0027 '); System.exit(7) // é"
JOBS = [
    {"name": "api", "repoURL": "https://git.example.com/api.git"},
    {
        "name": "it's/deploy",
        "repoURL": "git@git.example.com:deploy.git",
        "branch": HOSTILE,
        "credentialsId": HOSTILE,
        "scriptPath": "ci/File",
    },
    {"name": "in-the-way/job", "repoURL": "https://git.example.com/x.git"},
    *({"name": f"bulk-{n}", "repoURL": "https://git.example.com/x.git"} for n in range(600)),
]


def script_for(display_name, jobs):
    spec = pipelines("payments", composedBundleRef={"name": "payments"})
    files = {"teams/payments.yaml": team("payments", displayName=display_name, pipelines=spec)}
    result = lifted(
        [],
        files,
        {"bundles/payments/bundle.yaml": "jobs: [jobs.yaml]", "bundles/payments/jobs.yaml": dump(jobs)},
    )
    assert result.codes == []
    return result.jcasc()["jobs"][0]["script"]


def test_tenant_text_changes_nothing_in_the_script_but_its_data():
    def source(script):
        return re.sub(r"def encoded = \[['A-Za-z0-9+/=, ]*\]", "", script)

    hostile = script_for(HOSTILE, JOBS)
    assert source(hostile) == source(script_for("Plain", []))
    assert "${" not in hostile + job_dsl.BUILD_IDENTITY + job_dsl.credentials_script(
        "t", [{"description": HOSTILE}]
    )
    encoded = "".join(re.findall(r"'([^']*)'", hostile.partition("def encoded = ")[2].partition("]")[0]))
    assert json.loads(base64.b64decode(encoded))["displayName"] == HOSTILE


@pytest.fixture(scope="module")
def jenkins(tmp_path_factory):
    if not shutil.which("groovy") and not os.environ.get("CI"):
        pytest.skip("groovy is not installed")
    text, described = HOSTILE.encode(), {"varroa.dev/credential-description": HOSTILE}
    removed = project("payments", [secret(id="removed", secret=b"x")])
    kept = project(
        "payments",
        [
            secret("1", "secretText", "a", annotations=described, secret=text),
            secret("2", "usernamePassword", "b", username=b"u", password=text),
            secret("3", "sshPrivateKey", "c", username=b"u", privateKey=b"k\n", passphrase=b"p"),
            secret("4", "secretFile", "d", file=text),
        ],
    )
    scripts = [job_dsl.BUILD_IDENTITY, script_for(HOSTILE, JOBS), job_dsl.BUILD_IDENTITY]
    scripts += [job_dsl.credentials_script("payments", each.credentials) for each in (removed, kept)]
    given = {
        "scripts": scripts,
        "existing": ["payments/in-the-way"],
        "jobs": ["payments/api/main", "payments", "stranger/job"],
    }
    command = ["groovy", ROOT / "tests/support/jenkins/harness.groovy", tmp_path_factory.mktemp("classes")]
    # Debian's launcher otherwise assumes a Java that its package does not always install.
    env = os.environ | {"JAVA_HOME": str(Path(shutil.which("java")).resolve().parents[1])}
    result = subprocess.run(command, input=json.dumps(given), env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr + result.stdout
    return json.loads(result.stdout)


def test_the_folder_permits_only_the_tenants_cloud_and_shows_its_name_as_text(jenkins):
    assert jenkins["items"]["payments"] == {
        "type": "folder",
        "displayName": HOSTILE,
        "properties": {"kubernetes": {"permittedClouds": ["payments"]}},
    }


def test_a_job_with_a_branch_is_a_pipeline_and_one_without_is_multibranch(jenkins):
    items = jenkins["items"]
    git = {"branch": HOSTILE, "remote": {"url": "git@git.example.com:deploy.git", "credentials": HOSTILE}}
    assert items["payments/it's"] == {"type": "folder"}
    assert items["payments/it's/deploy"] == {
        "type": "pipelineJob",
        "definition": {"cpsScm": {"scriptPath": "ci/File", "scm": {"git": git}}},
    }
    assert items["payments/api"]["type"] == "multibranchPipelineJob"
    assert items["payments/api"]["factory"] == {"workflowBranchProjectFactory": {"scriptPath": "Jenkinsfile"}}
    assert items["payments/bulk-599"]["branchSources"]["git"]["remote"] == "https://git.example.com/x.git"


def test_an_item_of_another_type_is_left_alone_with_all_under_it(jenkins):
    assert not [name for name in jenkins["items"] if "in-the-way" in name]


def test_builds_run_as_the_tenants_user_or_as_anonymous(jenkins):
    assert jenkins["runsAs"] == {
        "payments/api/main": "svc-payments",
        "payments": "anonymous",
        "stranger/job": "anonymous",
    }
    assert jenkins["providers"] == 1


def test_credentials_arrive_as_text_and_replace_the_earlier_ones(jenkins):
    assert jenkins["credentials"]["payments"] == [
        ["a", HOSTILE, HOSTILE],
        ["b", "", "u", HOSTILE],
        ["c", "", "u", "k\n", "p"],
        ["d", "", "d", HOSTILE],
    ]
