"""What depends on a tenant's credentials, which only a cluster knows."""

import base64
import json

import yaml

from tests.core.test_runners import SSH
from tests.support.builds import Agent
from tests.support.repos import CELL, bundle, dump, settings, tenant
from tests.support.waiting import eventually

SCM = {"repoURL": "https://git.example.com/ci.git", "credentialsId": "git"}
CATALOG = {
    "catalog/pipeline-templates/build.yaml": dump({"name": "build", "jenkinsfile": 'echo "${env.X}"'}),
    "catalog/pipeline-templates/ship.yaml": dump({"name": "ship", "scmDefinition": SCM}),
    "catalog/pipeline-templates/scan.yaml": dump({"name": "scan", "scmDefinition": SCM}),
}


def put_login(platform, team, id):
    annotations = {"varroa.dev/credential-id": id, "varroa.dev/credential-kind": "usernamePassword"}
    labels = {"varroa.dev/tenant-credential": "true"}
    platform.put_secret(
        f"team-{team}/{id}", {"username": "u", "password": "p"}, labels=labels, annotations=annotations
    )


def delivered(platform, name):
    data = platform.seen("configmaps", f"jenkins/{name}")["data"]
    templates = [each for key, text in data.items() if key.endswith(".json") for each in json.loads(text)]
    return {each["name"]: each["folder"] for each in templates}


def test_a_tenant_resolves_its_own_templates_and_the_fleets_and_only_with_its_own_credentials(platform):
    own = {
        "composed/payments.yaml": bundle("payments", *({"itemRef": {"name": x}} for x in ("build", "ship")))
    }
    platform.push(
        CELL, CATALOG, tenant(), own, tenant("search"), {"s.yaml": settings(pipelineTemplates=["scan"])}
    )
    put_login(platform, "search", "git")
    eventually(lambda: platform.team("search").status["credentials"] == ["git"])
    payments, search = Agent(platform, "payments"), Agent(platform, "search")
    assert (platform.team("payments").is_ready, platform.team("payments").warnings) == (
        True,
        ["PipelineTemplateSkipped"],
    )
    assert delivered(platform, "varroa-tenant-payments.lts-1") == {"build": "payments"}
    assert delivered(platform, "varroa-cell-lts-1") == {"scan": ""}
    assert payments.must("GET", "pipeline-templates/build/jenkinsfile") == 'echo "${env.X}"'
    assert [
        each.call("GET", f"pipeline-templates/{name}")[0]
        for each in (payments, search)
        for name in ("build", "ship", "scan")
    ] == [200, 404, 200, 404, 404, 200]
    assert [each["name"] for each in search.must("GET", "pipeline-templates")["templates"]] == ["scan"]

    put_login(platform, "payments", "git")
    eventually(lambda: platform.team("payments").warnings == [])
    assert delivered(platform, "varroa-tenant-payments.lts-1") == {"build": "payments", "ship": "payments"}
    assert payments.must("GET", "pipeline-templates/ship")["scmDefinition"]["credentialsId"] == "git"
    assert platform.cli("explain", "template", "payments", "ship").stdout.startswith('folder "payments"')

    platform.push({"catalog/pipeline-templates/scan.yaml": None})
    assert (platform.config_repo().reason, delivered(platform, "varroa-cell-lts-1")) == (
        "BundleInputNotFound",
        {"scan": ""},
    )
    platform.push({"s.yaml": settings()})
    assert delivered(platform, "varroa-cell-lts-1") == {}


def test_a_runner_logs_in_with_the_tenants_own_credential_once_there_is_one(platform):
    platform.push(CELL, tenant(runners=[{"name": "mac", "ssh": SSH}]))
    assert platform.team("payments").warnings == ["RunnerCannotLogIn"]
    put_login(platform, "payments", SSH["credentialsId"])
    eventually(lambda: platform.team("payments").warnings == [])
    [data] = platform.seen("secrets", "jenkins/varroa-tenant-payments.lts-1")["data"].values()
    [domain] = yaml.safe_load(base64.b64decode(data))["credentials"]["system"]["domainCredentials"]
    assert domain["credentials"][1]["usernamePassword"]["id"] == "varroa-runner-payments.machines"
