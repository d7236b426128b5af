"""Moves, agent pods, teardown and credentials."""

import base64
import json
from datetime import datetime, timedelta

import pytest

from tests.support.api import Api
from tests.support.repos import CELL, FIXTURES, bundle, cell, pipelines, settings, team, template, tenant
from tests.support.waiting import eventually

OTHERS = {f"teams/{name}.yaml": team(name) for name in ("one", "two")}
SECOND_CELL = {"cells/lts-2.yaml": cell("lts-2")}
EVACUATE = {"cells/lts-1.yaml": cell(evacuate=True)}
STUCK = {"finalizers": ["example.com/stuck"]}


def heard_of_pods(platform, clock):
    def versions(pods):
        return sorted(pod["metadata"]["resourceVersion"] for pod in pods)

    labelled = platform.api.list("pods", selector="kubernetes.jenkins.io/controller")
    eventually(lambda: versions(clock.cached("Pod").values()) == versions(labelled))


def cells_with_files(platform):
    return sorted({name.rpartition(".")[2] for name in platform.generated("payments") if " jenkins/" in name})


def test_no_two_tenants_take_a_cells_last_seat_and_a_freed_one_goes_to_who_waits(platform):
    names = [f"t{n}" for n in range(6)]
    platform.push({"cell.yaml": cell(maxTenants=2)}, *map(tenant, names))
    placed = [name for name in names if platform.team(name).seats]
    assert len(placed) == 2
    assert {platform.team(name).condition("Placed")["reason"] for name in names if name not in placed} == {
        "AwaitingCell"
    }
    platform.push(dict.fromkeys(tenant(placed[0])))
    eventually(
        lambda: (
            sum(platform.team(name).is_ready for name in platform.team_names) == 2
            and len(platform.team_names) == 5
        )
    )


def test_a_standby_has_the_same_templates_and_is_promoted(platform):
    platform.push(CELL, SECOND_CELL, tenant(standby=1))
    assert platform.team("payments").seats == ["lts-1 active", "lts-2 standby"]
    assert platform.images(cell="lts-2") == platform.images(cell="lts-1")
    platform.push({"cells/lts-1.yaml": None})
    platform.cli("approve")
    eventually(lambda: platform.team("payments").seats == ["lts-2 active"])
    assert (platform.team("payments").is_ready, platform.team("payments").warnings) == (
        True,
        ["StandbyMissing"],
    )


def test_a_moving_tenant_is_written_to_its_new_cell_first_and_keeps_the_old_until_its_pods_go(platform):
    platform.push(CELL, tenant())
    platform.agent_pod("old-build", phase="Running")
    platform.agent_pod("new-build", cell="lts-2")
    platform.push(SECOND_CELL)
    assert platform.team("payments").seats == ["lts-1 active"]
    platform.push(EVACUATE, tenant(templates=[template("go", "edited")]))
    moving = platform.team("payments")
    assert (moving.seats, moving.condition("Placed")["reason"]) == (
        ["lts-2 active", "lts-1 draining"],
        "TenantMoving",
    )
    assert platform.images(cell="lts-1") == platform.images(cell="lts-2") == {"payments-go": "edited"}
    platform.api.delete("pods", "team-payments/old-build")
    eventually(lambda: platform.team("payments").condition("Placed")["reason"] == "TenantPlaced")
    assert cells_with_files(platform) == ["lts-2"]


@pytest.mark.parametrize("kind", ["configmaps", "secrets"])
def test_a_tenant_stays_on_its_old_cell_while_the_new_one_cannot_be_written(platform, kind):
    platform.push(CELL, tenant())
    platform.api.create(kind, {"metadata": {"name": "varroa-tenant-payments.lts-2", "namespace": "jenkins"}})
    platform.push(EVACUATE, SECOND_CELL)
    assert platform.team("payments").reason == "ObjectNotOurs"
    assert platform.images(cell="lts-1") == {"payments-golang": "busybox"}
    assert platform.secrets(cell="lts-1")
    platform.api.delete(kind, "jenkins/varroa-tenant-payments.lts-2")
    eventually(lambda: cells_with_files(platform) == ["lts-2"])


def test_a_credential_leaves_a_cell_that_is_invalid_and_a_tenant_that_has_no_agent_namespace(platform):
    def add_credential():
        annotations = {"varroa.dev/credential-id": "x", "varroa.dev/credential-kind": "secretText"}
        metadata = {"name": "x", "namespace": "team-payments", "annotations": annotations}
        metadata["labels"] = {"varroa.dev/tenant-credential": "true"}
        platform.api.create("secrets", {"metadata": metadata, "stringData": {"secret": "s"}})
        eventually(lambda: platform.secrets()[1])

    platform.push(CELL, tenant())
    add_credential()
    platform.push({"s.yaml": settings(deployableNamespaces=["jenkin"])})
    assert (platform.team("payments").reason, platform.images()) == (
        "CellUnusable",
        {"payments-golang": "busybox"},
    )
    platform.api.delete("secrets", "team-payments/x")
    eventually(lambda: platform.secrets()[1] == {})

    add_credential()
    moved = team(
        "payments",
        namespaces=["not-made"],
        provisionNamespaces=False,
        pipelines=pipelines("x", agentNamespace="not-made"),
    )
    platform.push({"s.yaml": settings(), "teams/payments.yaml": moved})
    assert platform.secrets() == (None, {})


def test_a_drain_lasts_an_hour_at_most(platform, clock):
    platform.push(CELL, tenant())
    platform.agent_pod("endless", age=-7200, phase="Running")
    heard_of_pods(platform, clock)
    platform.push(EVACUATE, SECOND_CELL)
    clock.advance(minutes=59)
    platform.sync()
    assert cells_with_files(platform) == ["lts-1", "lts-2"]
    clock.advance(minutes=1)
    eventually(lambda: cells_with_files(platform) == ["lts-2"])
    assert platform.pod_names == ["endless"]


def test_the_reaper_deletes_stale_agent_pods_and_nothing_else(platform, clock):
    platform.push(CELL, tenant(), OTHERS)
    day, refresh = 86_400, "kubernetes.jenkins.io/last-refresh"
    platform.kubectl("-n", "team-one", "create", "serviceaccount", "varroa-agent-payments")
    platform.agent_pod("x-in-another-namespace", age=day, namespace="team-one")
    platform.agent_pod("x-another-account", age=day, account="varroa-cloud-payments")
    platform.agent_pod("x-no-label", age=day, labels={})
    for index, annotations in enumerate([{}, {refresh: "yesterday"}, {refresh: "-5"}]):
        platform.agent_pod(f"x-no-valid-refresh-{index}", annotations=annotations)
    untouched = platform.pod_names
    start = clock.now()
    for phase in ("Pending", "Failed", "Running", "Unknown"):
        platform.agent_pod(
            phase.lower(), phase=phase, annotations={refresh: str(int(start.timestamp() * 1000))}
        )
    heard_of_pods(platform, clock)
    for seconds, left in [
        (179, ["failed", "pending", "running", "unknown"]),
        (181, ["running", "unknown"]),
        (2699, ["running", "unknown"]),
        (2701, []),
    ]:
        clock.move_to(start + timedelta(seconds=seconds))
        assert platform.pod_names == left + untouched
    assert any("AgentPodReaped" in event for event in platform.events(platform.team("payments")))


def test_dropping_pipelines_deletes_agent_pods_at_once_and_then_the_finalizer(platform):
    platform.push(CELL, tenant())
    platform.agent_pod("fresh", phase="Running")
    platform.agent_pod("stuck", **STUCK)
    platform.agent_pod("theirs", labels={})
    platform.push({"teams/payments.yaml": team("payments")})
    eventually(lambda: platform.pod_names == ["stuck", "theirs"])
    assert list(platform.generated("payments")) == ["rolebindings team-payments/team-payments"]
    assert platform.team("payments")["metadata"]["finalizers"] == ["varroa.dev/teardown"]
    platform.api.patch("pods", "team-payments/stuck", {"metadata": {"finalizers": None}})
    eventually(lambda: "finalizers" not in platform.team("payments")["metadata"])
    assert platform.team("payments").is_ready


def test_teardown_gives_up_at_minute_ten_through_a_restart_and_an_invalid_spec(platform, clock):
    platform.push(CELL)
    platform.apply(team("payments", pipelines=pipelines("payments")))
    eventually(lambda: platform.team("payments").is_ready)
    platform.agent_pod("stuck", **STUCK)
    heard_of_pods(platform, clock)
    platform.push({"s.yaml": settings(protectedNamespaces=["team-*"])})
    assert platform.team("payments").reason == "NamespaceProtected"
    platform.api.delete("teams", "payments")
    deleted = platform.team("payments")
    eventually(lambda: "deletionTimestamp" in platform.api.get("pods", "team-payments/stuck")["metadata"])
    assert platform.generated("payments") == {}

    start = datetime.fromisoformat(deleted["metadata"]["deletionTimestamp"])
    clock.move_to(start + timedelta(minutes=6))
    clock.stop()
    clock.start()
    clock.move_to(start + timedelta(minutes=9, seconds=59))
    platform.sync()
    assert platform.team_names == ["payments"]
    clock.move_to(start + timedelta(minutes=10))
    eventually(lambda: platform.team_names == [])
    assert "TeardownTimedOut: gave up waiting for the agent pods team-payments/stuck" in platform.events(
        deleted
    )


def test_the_kaniko_recipe_puts_a_template_and_a_file_credential_in_the_cell(platform, tmp_path):
    kaniko = {
        "catalog/pod-templates/kaniko.yaml": (
            FIXTURES / "platform/catalog/pod-templates/kaniko.yaml"
        ).read_text(),
        "composed/payments.yaml": bundle(
            "payments", {"itemRef": {"name": "kaniko", "variables": {"kaniko_tag": "v1.23.2"}}}
        ),
    }
    platform.push(CELL, tenant(), kaniko, tenant("search"))
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"auths": {"registry.example.com": {"auth": "dTp0"}}}))
    secret = ("secret", "payments-registry", "-n", "team-payments")
    platform.kubectl("create", "secret", "generic", *secret[1:], f"--from-file=file={config}")
    platform.kubectl("label", *secret, "varroa.dev/tenant-credential=true")
    eventually(lambda: platform.team("payments").warnings == ["CredentialSkipped"])
    platform.kubectl(
        "annotate",
        *secret,
        "varroa.dev/credential-id=registry-push",
        "varroa.dev/credential-kind=secretFile",
        "varroa.dev/credential-filename=config.json",
    )
    credential = eventually(lambda: platform.secrets()[1].get("registry-push"))
    assert (credential["filename"], base64.b64decode(credential["file"])) == (
        "config.json",
        config.read_bytes(),
    )
    assert platform.images() == {"payments-kaniko": "gcr.io/kaniko-project/executor:v1.23.2-debug"}
    assert platform.secrets("search")[1] == {}
    eventually(
        lambda: (
            platform.team("payments").status["credentials"] == ["registry-push"]
            and not platform.team("payments").warnings
        )
    )

    platform.api.patch("secrets", "team-payments/payments-registry", {"stringData": {"file": "rotated"}})
    eventually(lambda: base64.b64decode(platform.secrets()[1]["registry-push"]["file"]) == b"rotated")
    platform.kubectl("label", *secret, "varroa.dev/tenant-credential-")
    eventually(lambda: platform.secrets()[1] == {})
    platform.kubectl("delete", *secret)


def test_a_clouds_token_starts_pods_in_its_namespace_only_and_is_renewed_at_half_its_life(platform, clock):
    platform.push(CELL, tenant(), tenant("search"))
    token = platform.secrets()[0]

    def starts_a_pod(token, namespace):
        spec = {"serviceAccountName": "varroa-agent-payments", "containers": [{"name": "a", "image": "b"}]}
        return Api(platform.plane, token).call(
            "POST", "pods", f"{namespace}/", {"metadata": {"name": "p"}, "spec": spec}, "?dryRun=All"
        )[0]

    assert [starts_a_pod(token, namespace) for namespace in ("team-payments", "team-search", "jenkins")] == [
        201,
        403,
        403,
    ]
    start = clock.now()
    clock.advance(hours=11, minutes=58)
    platform.sync()
    assert platform.secrets()[0] == token
    clock.advance(minutes=4)
    eventually(lambda: platform.secrets()[0] != token)
    clock.move_to(start)
    assert starts_a_pod(platform.secrets()[0], "team-payments") == 201

    renewed = platform.secrets()[0]
    platform.api.delete("serviceaccounts", "team-payments/varroa-cloud-payments")
    eventually(
        lambda: (
            platform.secrets()[0] != renewed and starts_a_pod(platform.secrets()[0], "team-payments") == 201
        )
    )
