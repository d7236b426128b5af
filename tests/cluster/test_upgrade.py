"""This code takes over a cluster as an earlier release left it. `tests/upgrade/scenario.py` says what is in it."""

import base64
import contextlib
import json
import time

import pytest
import yaml

from tests.cli.test_offline_commands import run
from tests.support.api import key_of
from tests.support.builds import Agent
from tests.support.forges import TOKEN, GitHubDouble
from tests.support.platform import Seen
from tests.support.repos import cloud_of, environment, jenkins, template, tenant
from tests.support.waiting import eventually
from tests.upgrade.recording import NO_TOKEN, commit, json_keys, plural_of, recorded, restore, stored_objects

# It notes a deploy token that is still to be removed, and goes once that is done.
DEPLOY_RECORD = "varroa-system/varroa-cd-pollen"


@pytest.fixture
def forge(platform):
    with contextlib.closing(GitHubDouble()) as double:
        platform.put_secret("varroa-system/forge", {"token": TOKEN})
        double.secrets["KUBE_TOKEN_POLLEN"] = "withdrawn"
        yield double


@pytest.fixture
def stored(platform, forge):
    """The earlier release's objects, which are in the cluster. No controller runs, and the repo has no commit."""
    platform.controller.stop()
    objects = stored_objects(str(platform.repo.folder), forge.url)
    # A running Jenkins keeps refreshing its agents.
    for pod in (obj for obj in objects if obj["kind"] == "Pod"):
        pod["metadata"]["annotations"]["kubernetes.jenkins.io/last-refresh"] = str(int(time.time() * 1000))
    restore(platform, objects)
    return [Seen(obj) for obj in objects if key_of(obj) != DEPLOY_RECORD]


def lasting_parts(obj):
    """What an upgrade may add to, and may not change or remove."""
    metadata = obj["metadata"]
    parts = {f"{key} {metadata.get(key)}" for key in ("uid", "deletionTimestamp", "ownerReferences")}
    parts |= {f"label {key}={value}" for key, value in metadata.get("labels", {}).items()}
    parts |= {f"annotation {key}" for key in metadata.get("annotations", {})}
    parts |= {f"finalizer {each}" for each in metadata.get("finalizers", [])}
    parts |= {
        f"applied by {each['manager']}" for each in metadata["managedFields"] if each["operation"] == "Apply"
    }
    parts |= {f"{key} {obj.get(key)}" for key in ("roleRef", "subjects")}
    parts |= {
        f"status.{key} {obj.status.get(key)}" for key in ("namespace", "serviceAccount", "paused", "override")
    }
    if obj["apiVersion"].startswith("varroa.dev/"):
        parts |= {f"spec.{key} {json.dumps(value, sort_keys=True)}" for key, value in obj["spec"].items()}
    return parts | {f"seats {obj.seats}"}


def assert_nothing_is_lost(platform, stored):
    for before in stored:
        now = platform.seen(plural_of(before), key_of(before))
        assert lasting_parts(before) - lasting_parts(now) == set(), f"{before['kind']} {key_of(before)}"


def assert_all_is_ready(platform, stored):
    for before in (obj for obj in stored if obj.condition("Ready")):
        now = platform.seen(plural_of(before), key_of(before))
        assert now.is_ready, f"{before['kind']} {key_of(before)}: {now.status}"
    return True


def images(platform, team):
    data = platform.seen("configmaps", f"apiary/varroa-tenant-{team}.lts-2").get("data", {})
    assert data, "the tenant's files have not been written"
    templates = cloud_of(yaml.safe_load(data[f"varroa-tenant-{team}.yaml"]))["templates"]
    return [each["containers"][0]["image"] for each in templates[1:]]


def cells_have_tokens(platform):
    values = (value for each in platform.api.list("secrets", "apiary") for value in each["data"].values())
    return not any(NO_TOKEN.encode() in base64.b64decode(value) for value in values)


def json_from(platform, command, code=0):
    result = run(*command.split(), "--kubeconfig", platform.plane.kubeconfig)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout)


def releases(platform):
    return json_from(platform, "history --format json")["releases"]


def test_an_upgrade_loses_nothing_and_goes_on_where_the_earlier_release_stopped(platform, forge, stored):
    history = releases(platform)
    assert len(history) == len(recorded("commits"))

    # Git cannot be read yet, so a tenant's files can only come back from the content that was stored.
    for team in ("honey", "wax"):
        platform.api.patch("configmaps", f"apiary/varroa-tenant-{team}.lts-2", {"data": None})
    platform.start_controller()
    eventually(lambda: (images(platform, "honey"), images(platform, "wax")) == (["golang:1.25"], ["node:24"]))
    eventually(lambda: cells_have_tokens(platform))
    eventually(lambda: not forge.secrets and not platform.api.get("configmaps", DEPLOY_RECORD))

    # The commit that the earlier release applied changes nothing, and makes no release.
    *_, head = [commit(platform.repo, files) for files in recorded("commits")]
    assert platform.sync().status["appliedRevision"] == head == history[0]["revision"]
    eventually(lambda: assert_all_is_ready(platform, stored))
    assert_nothing_is_lost(platform, stored)
    assert releases(platform) == history
    assert platform.team("wax").warnings == ["PodTemplateSkipped"]

    for command, before in recorded("outputs")["cluster"].items():
        assert set(before["keys"]) - json_keys(json_from(platform, command, before["exit"])) == set(), command

    # The next commit is released as a change to what was there.
    changed = {
        "bundles/wax/jenkins.yaml": jenkins([template("node", "node:26")]),
        "environment.yaml": environment("staging", "team-honey", static=True, url="https://example.com"),
    }
    platform.push(changed)
    eventually(lambda: assert_all_is_ready(platform, stored))
    assert_nothing_is_lost(platform, stored)
    latest, *earlier = releases(platform)
    assert latest["changes"] == {"Environment team-honey/staging": "changed", "Team wax": "changed"}
    assert (earlier, images(platform, "wax")) == (history, ["node:26"])

    # The build that had the slot still has it, and the one that waited is next.
    agent = Agent(platform, "honey")
    assert (agent.state("first"), agent.state("second")) == ("running", "waiting")
    agent.must("DELETE", "claims/first")
    eventually(lambda: agent.state("second") == "running")

    # Each finalizer that the earlier release set is taken off when its object has to go.
    platform.api.delete("pods", "shared-meadow/agent")
    platform.push(dict.fromkeys(["environment.yaml", "cloud.yaml", *tenant("wax")]))
    run("approve", "--yes", "--kubeconfig", platform.plane.kubeconfig)
    leaving = [("environments", "team-honey/staging"), ("sharedclouds", "meadow"), ("teams", "wax")]
    eventually(lambda: not [each for each in leaving if platform.api.get(*each)])
