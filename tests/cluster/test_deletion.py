"""Nothing goes that was not meant to, and nothing of anyone else's is touched."""

import pytest

from tests.support.repos import CELL, bundle, cell, pipelines, team, tenant
from tests.support.waiting import eventually

OTHERS = {f"teams/{name}.yaml": team(name) for name in ("one", "two")}
OUR_LABELS = {"app.kubernetes.io/managed-by": "varroa-gitops", "varroa.dev/team-name": "payments"}


def teams(numbers):
    return {f"teams/t{n:02}.yaml": team(f"t{n:02}") for n in numbers}


def test_a_mass_deletion_waits_for_approval_of_exactly_that_set(platform):
    platform.push(teams(range(8)))
    platform.push(dict.fromkeys(teams(range(8))), CELL)
    assert (len(platform.team_names), platform.config_repo().reason) == (8, "DeletionHeld")
    assert "varroa-gitops approve" in platform.config_repo().message
    assert platform.api.get("cells", "jenkins/lts-1")

    # The eight are approved, but by the time the controller looks, the commit deletes another set.
    platform.controller.stop()
    platform.cli("approve")
    platform.repo.commit(teams([0]))
    platform.start_controller()
    assert len(platform.sync().status["heldDeletions"]) == 7
    assert len(platform.team_names) == 8

    shown = platform.cli("approve").stdout
    assert ("Team t07: its access to team-t07" in shown, "t00" in shown) == (True, False)
    eventually(lambda: platform.team_names == ["t00"] and platform.config_repo().is_ready)
    assert platform.api.get("namespaces", "team-t07")

    platform.push(dict.fromkeys(teams([0])))
    assert (platform.team_names, platform.config_repo().status["heldDeletions"]) == (["t00"], ["Team t00"])
    platform.push(teams([0]))
    assert (platform.config_repo().is_ready, platform.config_repo().status["heldDeletions"]) == (True, [])
    assert "no deletion is held" in platform.cli("approve").stdout


def test_no_later_or_new_team_dilutes_a_hold(platform):
    platform.push(teams(range(4)))
    platform.push(dict.fromkeys(teams(range(4))), teams(range(4, 10)))
    assert len(platform.team_names) == 10
    platform.push({"broken.yaml": "a: ["}, teams([0]))
    platform.controller.stop()
    platform.start_controller()
    platform.push({"broken.yaml": None}, teams([10]))
    assert platform.config_repo().status["heldDeletions"] == ["Team t01", "Team t02", "Team t03"]
    assert len(platform.team_names) == 11


def test_a_held_team_keeps_its_bundle_and_a_cell_with_tenants_is_held_too(platform):
    cells = CELL | {"cells/lts-2.yaml": cell("lts-2")}
    platform.push(cells, tenant())
    platform.push(dict.fromkeys(tenant()))
    assert platform.config_repo().status["heldDeletions"] == [
        "ComposedBundle team-payments/payments",
        "Team payments",
    ]
    assert (platform.team("payments").is_ready, platform.images()) == (True, {"payments-golang": "busybox"})

    platform.push(tenant(), dict.fromkeys(cells))
    assert [each["metadata"]["name"] for each in platform.api.list("cells")] == ["lts-1"]
    assert "Cell jenkins/lts-1: hosts payments" in platform.cli("approve").stdout
    eventually(lambda: platform.team("payments").reason == "AwaitingCell")
    eventually(lambda: not platform.api.list("configmaps", "jenkins", "varroa.dev/cell"))


def test_a_broken_file_deletes_nothing_even_after_a_restart(platform):
    path, good = "teams/payments.yaml", tenant()["teams/payments.yaml"]
    platform.push(CELL, tenant(), OTHERS, teams(range(3)))
    before = platform.generated("payments")
    platform.push({path: ""})
    assert f"{path}:1" in platform.config_repo().message
    assert (platform.team("payments").is_ready, platform.generated("payments")) == (True, before)
    platform.controller.stop()
    platform.start_controller()
    platform.push({"teams/one.yaml": None})
    assert (platform.generated("payments"), "one" in platform.team_names) == (before, True)
    platform.push({path: good})
    assert (platform.config_repo().is_ready, "one" in platform.team_names) == (True, False)


def test_a_moved_file_changes_no_uid_and_a_missing_path_is_an_error(platform):
    files = {f"config/{path}": text for path, text in (CELL | tenant()).items()}
    platform.repo.commit(files)
    platform.connect(path="config")
    platform.sync()
    before = platform.generated("payments"), platform.team("payments")["metadata"]["uid"]
    platform.push(
        {"config/teams/payments.yaml": None, "config/moved/p.yml": files["config/teams/payments.yaml"]}
    )
    assert platform.team("payments")["metadata"]["annotations"]["varroa.dev/source"] == "moved/p.yml"
    platform.repo.git("mv", "config", "elsewhere")
    platform.push()
    assert (platform.config_repo().reason, 'no folder "config"' in platform.config_repo().message) == (
        "SourceUnavailable",
        True,
    )
    platform.api.delete("configrepos", "default")
    platform.api.delete("rolebindings", "team-payments/varroa-cloud-payments")
    eventually(lambda: platform.generated("payments").keys() == before[0].keys())
    assert platform.team("payments")["metadata"]["uid"] == before[1]


def test_namespaces_and_their_contents_survive_the_loss_of_the_crds(platform):
    platform.push(CELL, tenant())
    kept = platform.api.create("configmaps", {"metadata": {"name": "theirs", "namespace": "team-payments"}})
    platform.kubectl("delete", "crd", "--all")
    platform.product.install()
    platform.push()
    eventually(lambda: platform.team("payments").is_ready)
    assert platform.images() == {"payments-golang": "busybox"}
    assert platform.api.get("configmaps", "team-payments/theirs") == kept
    assert "deletionTimestamp" not in platform.api.get("namespaces", "team-payments")["metadata"]


def test_claims_on_a_protected_namespace_or_another_teams_are_refused(platform):
    platform.apply(team("manual", namespaces=["by-hand"]))
    platform.push({"z.yaml": team("z")})
    claims = {"a": "kube-system", "b": "team-z", "c": "by-hand"}
    platform.push({f"{name}.yaml": team(name, namespaces=[namespace]) for name, namespace in claims.items()})
    blocked = platform.config_repo().status["blockedTeams"]
    assert {name: each["reason"] for name, each in blocked.items()} == {
        "a": "NamespaceProtected",
        "b": "NamespaceClaimed",
        "c": "NamespaceClaimed",
    }
    assert (platform.team_names, platform.team("z").is_ready) == (["manual", "z"], True)


def test_a_strangers_objects_are_neither_pruned_nor_taken(platform):
    platform.push(CELL, OTHERS)
    platform.api.ensure_namespace("team-payments")
    labelled = platform.api.create(
        "configmaps", {"metadata": {"name": "lookalike", "namespace": "jenkins", "labels": OUR_LABELS}}
    )
    platform.kubectl(
        "-n", "team-payments", "create", "rolebinding", "team-payments", "--clusterrole=view", "--user=x"
    )
    binding = platform.api.get("rolebindings", "team-payments/team-payments")
    platform.push(tenant())
    assert (
        platform.team("payments").reason,
        "RoleBinding team-payments/team-payments" in platform.team("payments").message,
    ) == ("ObjectNotOurs", True)
    assert platform.images() == {"payments-golang": "busybox"}
    platform.push(dict.fromkeys(tenant()))
    assert platform.team_names == ["one", "two"]
    assert platform.api.get("configmaps", "jenkins/lookalike") == labelled
    assert platform.api.get("rolebindings", "team-payments/team-payments") == binding

    platform.push(tenant())
    platform.api.delete("rolebindings", "team-payments/team-payments")
    eventually(lambda: platform.team("payments").is_ready)


def test_what_a_team_gives_up_is_taken_away(platform):
    def version(agents="team-payments", **spec):
        spec = {"namespaces": ["team-payments", "second"], "roleRef": "admin"} | spec
        return {
            "teams/payments.yaml": team(
                "payments", pipelines=pipelines("payments", agentNamespace=agents), **spec
            )
        }

    def can(verb, namespace):
        return platform.api.can("payments-group", verb, "pods", namespace)

    platform.push(CELL, version())
    platform.agent_pod("build")
    platform.push(version("second", roleRef="viewer"))
    eventually(lambda: platform.pod_names == [])
    assert [
        name for name in platform.generated("payments") if "team-payments/" in name or "cluster" in name
    ] == ["rolebindings team-payments/team-payments"]
    assert (can("get", "second"), can("create", "second")) == (True, False)

    platform.push(version("second", roleRef="viewer", namespaces=["second"]))
    assert (can("get", "second"), can("get", "team-payments")) == (True, False)
    platform.push(version("second", roleRef="viewer", namespaces=["second"], subjects=[]))
    assert not can("get", "second")


@pytest.mark.parametrize("kind", ["symlink", "submodule", "parent"])
def test_nothing_outside_the_tree_is_read(platform, tmp_path, kind):
    (tmp_path / "jenkins.yaml").write_text("outside-the-tree: 1")
    commit = platform.push(CELL, tenant(), OTHERS)
    if kind == "symlink":
        (platform.repo.folder / "teams/one.yaml").unlink()
        (platform.repo.folder / "teams/one.yaml").symlink_to(tmp_path / "jenkins.yaml")
    elif kind == "submodule":
        (platform.repo.folder / "vendor").mkdir()
        platform.repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor")
    platform.push(
        {"composed/payments.yaml": bundle("payments", {"gitSource": {"path": "../"}})}
        if kind == "parent"
        else {}
    )
    expected = {
        "symlink": "teams/one.yaml:1: the path is a symbolic link",
        "submodule": "vendor:1: the path is a submodule",
        "parent": '"../" must be',
    }
    assert expected[kind] in platform.config_repo().message
    assert (platform.team_names, platform.images()) == (
        ["one", "payments", "two"],
        {"payments-golang": "busybox"},
    )
    assert "outside-the-tree" not in str(platform.team("payments"))
