"""What is too large for the API server is refused before it gets there, and fails one Team alone."""

import base64
import json
import random

from gitops.model import names
from tests.support.repos import CELL, GitRepo, bundle, jenkins, settings, team, template, tenant
from tests.support.waiting import eventually


def team_of(people, length):
    """Long names reach a limit with few values, which are quicker to read."""
    members = [str(index).zfill(length) for index in range(people)]
    spec = {"namespaces": ["team-big"], "provisionNamespaces": True, "members": members}
    return json.dumps(
        {"apiVersion": names.API_VERSION, "kind": "Team", "metadata": {"name": "big"}, "spec": spec}
    )


def test_a_team_just_under_the_limit_is_stored_and_one_past_it_is_refused(platform):
    platform.push({"big.json": team_of(2845, 500)})
    eventually(lambda: platform.team("big").is_ready)

    platform.push({"big.json": team_of(2850, 500), "small.yaml": team("small")})
    assert platform.config_repo().reason == "LimitExceeded"
    assert platform.team("small").is_ready
    assert len(platform.seen("rolebindings", "team-big/team-big")["subjects"]) == 2845


def test_the_webhook_admits_a_team_only_if_its_role_binding_can_be_stored(platform):
    assert "RoleBinding" in platform.kubectl("create", "-f", "-", stdin=team_of(6460, 200), ok=False).stderr
    platform.kubectl("create", "-f", "-", stdin=team_of(6455, 200))
    eventually(lambda: platform.team("big").is_ready)


def test_a_tenants_own_repo_that_lists_30_000_invalid_files_fails_that_tenant_alone(
    platform, gitea, tmp_path
):
    name, theirs = gitea.create_repo(), GitRepo(tmp_path / "theirs")
    theirs.commit({"jenkins.yaml": jenkins([template("go", "first")])})
    gitea.push(theirs, name)
    source = {"gitSource": {"repoURL": f"{gitea.url}/{name}.git", "secretRef": "their-git"}}
    own = {"composed/payments.yaml": bundle("payments", source)}
    platform.push(CELL, tenant("payments"), own, {"s.yaml": settings(allowedBundleHosts=["127.0.0.1"])})
    platform.put_secret("team-payments/their-git", {"password": gitea.token, "ca.crt": gitea.authority})
    eventually(lambda: platform.team("payments").is_ready and platform.images() == {"payments-go": "first"})

    # Random, so that a fault for each would not compress.
    chance = random.Random(0)
    files = [base64.b32encode(chance.randbytes(60)).decode() for _ in range(30_000)]
    theirs.commit({"bundle.yaml": json.dumps({"jcasc": files})})
    gitea.push(theirs, name)
    eventually(lambda: platform.team("payments").reason == "LimitExceeded")
    platform.push(tenant("search"))
    assert platform.config_repo().is_ready, platform.config_repo().message
    assert platform.team("search").is_ready
    assert not platform.team("payments").is_ready
    assert platform.images() == {"payments-go": "first"}
