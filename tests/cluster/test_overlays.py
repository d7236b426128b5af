import json

import pytest

from tests.support.forked import ForkedInstallation
from tests.support.planes import control_plane
from tests.support.platform import Platform
from tests.support.policies import labelled
from tests.support.repos import CELL, manifest, overlay, settings, team, template, tenant

PATCH = "overlays/production/payments.yaml"


@pytest.fixture
def second_platform(tmp_path):
    (folder := tmp_path / "second").mkdir()
    with control_plane(folder) as plane, ForkedInstallation(plane) as product:
        second = Platform(product)
        second.start_webhook()
        second.start_controller()
        yield second
        assert "Traceback" not in second.controller.log.read_text()


def tags(every, ring):
    early = {"teamSelector": {"matchLabels": {"ring": "early"}}, "values": {"tag": ring}}
    return {"settings.yaml": settings(variables=[{"values": {"tag": every}}, early])}


def test_two_control_planes_follow_one_repo_with_different_overlays(platform, second_platform):
    staging, production, repo = platform, second_platform, platform.repo

    def push(*parts):
        commit = repo.commit(*parts)
        staging.sync()
        production.sync()
        return commit

    def state(cluster):
        role = cluster.seen("rolebindings", "team-payments/team-payments")["roleRef"]["name"]
        return cluster.team_names, role, cluster.images()["payments-go"]

    repo.commit(
        CELL,
        tags("1", "1"),
        tenant(templates=[template("go", "${registry}/${varroa_team}:${tag}")]),
        {"teams/sandbox.yaml": team("sandbox"), "overlays/staging/lab.yaml": team("lab")},
        overlay("staging", variables={"registry": "staging"}),
        labelled({"overlays/staging/payments.yaml": manifest("Team", "payments")}, ring="early"),
        overlay("production", variables={"registry": "prod"}, remove=[{"kind": "Team", "name": "sandbox"}]),
        {PATCH: manifest("Team", "payments", roleRef="viewer")},
    )
    for name, cluster in (("staging", staging), ("production", production)):
        cluster.cli("connect", repo.folder, "--overlay", name, "--interval", "1s")
    push()
    for name, cluster in (("staging", staging), ("production", production)):
        assert cluster.config_repo().is_ready
        rendered = cluster.cli("render", repo.folder, "--overlay", name, "--format", "json").stdout
        assert cluster.differences_from(json.loads(rendered)["items"]) == []
    assert "0 differences" in production.cli("diff").stdout
    assert "Team sandbox" in production.cli("diff", "--overlay", "", code=1).stdout

    good = push(tags("1", "2"))
    assert state(staging) == (["lab", "payments", "sandbox"], "edit", "staging/payments:2")
    assert state(production) == (before := (["payments"], "view", "prod/payments:1"))

    # A patch that cannot be read stops production alone.
    push(tags("3", "3"), {PATCH: "spec: [oops"})
    assert (staging.config_repo().is_ready, state(staging)[2]) == (True, "staging/payments:3")
    stopped = production.config_repo()
    assert (stopped.reason, stopped.status["appliedRevision"]) == ("SyntaxError", good)
    assert state(production) == before
    assert f"{PATCH}:1" in production.cli("status", "--wait", code=1).stdout

    push(tags("4", "4"), {".varroaignore": "!\n"})
    assert (staging.config_repo().reason, state(staging)[2]) == ("SyntaxError", "staging/payments:3")
    push(tags("3", "3"), {".varroaignore": None})

    production.cli("connect", repo.folder, "--overlay", "prodution")
    assert (production.sync().reason, state(production)) == ("OverlayMissing", before)
    production.cli("connect", repo.folder, "--overlay", "production")
    push({PATCH: manifest("Team", "payments", roleRef="viewer")})
    assert state(production) == (["payments"], "view", "prod/payments:3")

    # Two of three Teams would go, and no commit is to blame.
    staging.cli("connect", repo.folder, "--overlay", "production")
    held = staging.sync()
    assert (held.status["heldDeletions"], held.status["heldBy"]) == (["Team lab", "Team sandbox"], [])
    staging.cli("connect", repo.folder, "--overlay", "prodution")
    assert staging.sync().status["heldDeletions"] == ["Team lab", "Team sandbox"]
    staging.cli("connect", repo.folder, "--overlay", "")
    back = staging.sync()
    assert ("overlay" in back["spec"], back.status["heldDeletions"]) == (False, ["Team lab"])
