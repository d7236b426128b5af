"""A commit writes only what it changes, and is applied only when what it causes is done."""

import asyncio
import json
import threading

from gitops.features.teams.reconciler import TeamReconciler
from gitops.sync import reconciler as sync
from tests.support.repos import CELL, jenkins, settings, team, template, tenant
from tests.support.waiting import eventually


def edit(name, image):
    return {f"bundles/{name}/jenkins.yaml": jenkins([template("golang", image)])}


def test_an_edit_of_one_bundle_writes_only_that_teams_objects_while_another_team_stays_blocked(platform):
    platform.push(CELL, tenant(), tenant("search"), {"bad.yaml": team("bad", roleRef="x")})
    platform.sync()
    since = len(platform.audit())
    commit = platform.push(edit("payments", "second"))
    assert (platform.images(), platform.team("payments").status["revision"]) == (
        {"payments-golang": "second"},
        commit,
    )
    others = [write for write in platform.writes(since) if "payments" not in write]
    assert {write.rpartition("/")[2] for write in others} <= {"status", "varroa-releases", "events"}
    assert not [write for write in others if "search" in write]
    assert list(platform.config_repo().status["blockedTeams"]) == ["bad"]
    assert "payments" in platform.cli("history", "payments").stdout.split(commit[:12])[1].partition("\n1.")[0]


def test_a_bundle_that_breaks_and_is_mended_and_drift_in_between_end_as_render_says(platform):
    index = {"bundles/payments/bundle.yaml": "jcasc: [jenkins.yaml]\nvariables: [variables.yaml]"}
    platform.push(CELL, tenant(), index, {"bundles/payments/variables.yaml": "a: b"})
    platform.push({"bundles/payments/variables.yaml": "[not a map]"}, edit("payments", "second"))
    assert (platform.config_repo().reason, platform.images()) == (
        "BundleInvalid",
        {"payments-golang": "busybox"},
    )
    platform.push({"bundles/payments/variables.yaml": "a: c"})
    assert (platform.config_repo().is_ready, platform.images()) == (True, {"payments-golang": "second"})

    [stored] = platform.api.list("configmaps", "varroa-system", "varroa.dev/bundle-content")
    key = f"varroa-system/{stored['metadata']['name']}"
    platform.api.patch("configmaps", key, {"binaryData": {"content.json.gz": "AAAA"}})
    platform.api.patch("teams", "payments", {"metadata": {"labels": {"app.kubernetes.io/managed-by": None}}})
    eventually(lambda: platform.api.get("configmaps", key)["binaryData"] == stored["binaryData"])
    eventually(lambda: "labels" in platform.team("payments")["metadata"])
    rendered = json.loads(platform.cli("render", platform.repo.folder, "--format", "json").stdout)["items"]
    eventually(lambda: platform.differences_from(rendered) == [])


def test_a_commit_is_not_applied_while_the_reconcilers_are_behind(platform, clock, monkeypatch):
    first = platform.push(CELL, tenant())
    converge, may_go = TeamReconciler._converge, threading.Event()

    async def slowly(*arguments):
        await asyncio.to_thread(may_go.wait)
        await converge(*arguments)

    monkeypatch.setattr(sync, "_SETTLE_SECONDS", 0.1)
    monkeypatch.setattr(TeamReconciler, "_converge", slowly)
    try:
        commit = platform.repo.commit({"settings.yaml": settings(agentImage="agent:2")})
        eventually(lambda: platform.config_repo().reason == "Progressing")
        assert platform.config_repo().status["appliedRevision"] == first
        assert platform.team("payments").is_ready
        platform.cli("status", "payments", "--revision", commit, code=1)
    finally:
        may_go.set()
    eventually(lambda: platform.config_repo().status["appliedRevision"] == commit)
    assert "agent:2" in str(platform.seen("configmaps", "jenkins/varroa-tenant-payments.lts-1")["data"])
