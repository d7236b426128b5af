"""Each Team fails alone, and none waits for another."""

import asyncio
import contextlib
import threading

import pytest

from gitops.features.teams.reconciler import TeamReconciler
from gitops.sync.composer import Composer
from tests.support.programs import processes_naming
from tests.support.proxy import Tarpit
from tests.support.repos import (
    CELL,
    GitRepo,
    bundle,
    environment,
    jenkins,
    manifest,
    settings,
    team,
    template,
    tenant,
)
from tests.support.waiting import eventually


def put_credential(platform, name, value, namespace="team-a"):
    annotations = {"varroa.dev/credential-id": name, "varroa.dev/credential-kind": "secretText"}
    labels = {"varroa.dev/tenant-credential": "true"}
    platform.put_secret(f"{namespace}/{name}", {"secret": value}, labels=labels, annotations=annotations)


def test_a_commit_is_applied_while_another_team_is_never_done(platform, clock, monkeypatch):
    platform.push(CELL, tenant("a"), tenant("b"))
    converge, is_busy, may_end = TeamReconciler._converge, threading.Event(), threading.Event()

    async def never_done_with_a(self, live, team, *rest):
        if team.name == "a":
            is_busy.set()
            await asyncio.to_thread(may_end.wait)
        await converge(self, live, team, *rest)

    monkeypatch.setattr(TeamReconciler, "_converge", never_done_with_a)
    try:
        put_credential(platform, "token", "x")
        assert is_busy.wait(30)
        commit = platform.repo.commit(tenant("b", [template("go", "second")]))
        eventually(lambda: platform.config_repo().status["appliedRevision"] == commit, seconds=20)
        assert platform.images("b") == {"b-go": "second"}
    finally:
        may_end.set()


@pytest.mark.parametrize(
    "slow", [(TeamReconciler, "_converge"), (Composer, "_compose")], ids=["its pass", "composing"]
)
def test_a_commit_is_applied_while_a_push_to_another_teams_own_repo_takes_for_ever(
    platform, gitea, tmp_path, monkeypatch, request, slow
):
    real, is_slow, is_busy, may_end = getattr(*slow), *(threading.Event() for _ in range(3))

    async def never_done_with_a(self, first, *rest):
        if is_slow.is_set() and (first == "team-a/a" or (rest and rest[0].name == "a")):
            is_busy.set()
            await asyncio.to_thread(may_end.wait)
        await real(self, first, *rest)

    monkeypatch.setattr(*slow, never_done_with_a)
    request.getfixturevalue("clock")
    name, theirs = gitea.create_repo(), GitRepo(tmp_path / "theirs")

    def push_to_theirs(image):
        theirs.commit({"jenkins.yaml": jenkins([template("go", image)])})
        gitea.push(theirs, name)

    push_to_theirs("first")
    platform.api.ensure_namespace("team-a")
    platform.put_secret("team-a/git", {"password": gitea.token, "ca.crt": gitea.authority})
    source = {"repoURL": f"{gitea.url}/{name}.git", "revision": "main", "secretRef": "git"}
    files = {
        "s.yaml": settings(allowedBundleHosts=["127.0.0.1"]),
        "composed/a.yaml": bundle("a", {"gitSource": source}),
    }
    platform.push(CELL, tenant("a"), tenant("b"), files)
    eventually(lambda: platform.team("a").is_ready and platform.images("a") == {"a-go": "first"})
    platform.sync()
    try:
        is_slow.set()
        push_to_theirs("second")
        assert is_busy.wait(30)
        commit = platform.repo.commit(tenant("b", [template("go", "second")]))
        eventually(lambda: platform.config_repo().status["appliedRevision"] == commit, seconds=20)
    finally:
        may_end.set()
    eventually(lambda: platform.images("a") == {"a-go": "second"})


def test_a_large_credential_is_in_memory_only_while_it_is_used(platform, clock):
    platform.push(CELL, tenant("a"))
    values = {"first": "1" * 400_000, "second": "2" * 400_000, "third": "3" * 900_000}
    for name, value in values.items():
        put_credential(platform, name, value)
    platform.put_secret(
        "team-a/lookalike", {"x": "4" * 900_000}, labels={"app.kubernetes.io/managed-by": "varroa-gitops"}
    )
    eventually(lambda: platform.team("a").warnings == ["CredentialSkipped"] * 2)
    assert {id_: each["secret"] for id_, each in platform.secrets("a")[1].items()} == {
        "first": values["first"]
    }
    cached = eventually(lambda: len(found := clock.cached("Secret", "team-a/")) == 4 and found)
    assert len(str(cached)) < 5000

    platform.api.delete("secrets", "team-a/first")
    eventually(lambda: platform.secrets("a")[1].get("second", {}).get("secret") == values["second"])


def test_what_a_tenant_leaves_terminating_holds_up_no_commit(platform):
    files = CELL | tenant("stuck") | tenant("a") | {"e.yaml": environment("review", "team-a")}
    platform.push(files)
    held = [("namespaces", "team-stuck"), ("environments", "team-a/review")]
    for plural, key in held:
        finalizers = [*platform.api.get(plural, key)["metadata"].get("finalizers", []), "example.com/hold"]
        platform.api.patch(plural, key, {"metadata": {"finalizers": finalizers}})
        platform.api.delete(plural, key)
    try:
        eventually(lambda: not platform.api.get("composedbundles", "team-stuck/stuck"))
        commit, repo = platform.push(tenant("a", [template("go", "second")])), platform.config_repo()
        assert (repo.is_ready, repo.status["appliedRevision"]) == (True, commit)
        assert (
            "ComposedBundle team-stuck/stuck, Environment team-a/review"
            in repo.condition("Postponed")["message"]
        )
        assert (platform.team("stuck").reason, platform.team("a").is_ready) == ("NamespaceMissing", True)
    finally:
        for plural, key in held:
            platform.api.patch(plural, key, {"metadata": {"finalizers": None}})
    eventually(
        lambda: platform.team("stuck").is_ready and platform.seen("environments", "team-a/review").is_ready
    )
    eventually(lambda: not platform.config_repo().condition("Postponed"))


def test_a_namespace_that_a_team_lacks_holds_up_no_commit(platform):
    commit = platform.push(
        CELL,
        tenant("a"),
        {"teams/a.yaml": team("a", namespaces=["absent"], provisionNamespaces=False)},
        {
            "composed/a.yaml": manifest(
                "ComposedBundle", "a", "absent", inputs=[{"gitSource": {"path": "bundles/a"}}]
            )
        },
    )
    repo = platform.config_repo()
    assert (repo.status["appliedRevision"], platform.team("a").reason) == (commit, "NamespaceMissing")
    assert "ComposedBundle absent/a" in repo.condition("Postponed")["message"]
    platform.api.ensure_namespace("absent")
    eventually(lambda: platform.seen("composedbundles", "absent/a").is_ready)


def test_a_tenant_whose_remotes_hang_leaves_room_for_the_others(platform, gitea, tmp_path):
    name, theirs = gitea.create_repo(), GitRepo(tmp_path / "theirs")
    theirs.commit({"jenkins.yaml": jenkins([template("go", "fetched")])})
    gitea.push(theirs, name)
    platform.controller.stop()
    platform.controller = platform.product.start_controller("--git-timeout", "10m").wait_until_ready()
    with contextlib.closing(Tarpit()) as tarpit:
        hanging = [{"gitSource": {"repoURL": f"https://127.0.0.1:{tarpit.port}/{n}.git"}} for n in range(32)]
        hosts = {"s.yaml": settings(allowedBundleHosts=["127.0.0.1"])}
        platform.push(CELL, hosts, tenant("a"), tenant("b"), {"composed/a.yaml": bundle("a", *hanging)})
        platform.put_secret("team-b/git", {"password": gitea.token, "ca.crt": gitea.authority})
        source = {"repoURL": f"{gitea.url}/{name}.git", "revision": "main", "secretRef": "git"}
        platform.push({"composed/b.yaml": bundle("b", {"gitSource": source})})
        eventually(lambda: platform.images("b") == {"b-go": "fetched"})
        assert (platform.team("a").reason, platform.config_repo().is_ready) == ("SourceUnavailable", True)
        assert processes_naming(f":{tarpit.port}/")
        assert (platform.controller.stop(), processes_naming(f":{tarpit.port}/")) == (0, set())
