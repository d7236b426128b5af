"""From a commit to tenants."""

import json
import shutil

import yaml

from tests.support.repos import (
    CELL,
    FIXTURES,
    Offline,
    bundle,
    cell,
    jenkins,
    manifest,
    pipelines,
    settings,
    team,
    template,
    tenant,
)
from tests.support.scalars import AS_KUBECTL_READS
from tests.support.waiting import eventually

BYSTANDERS = {f"teams/{name}.yaml": team(name) for name in ("one", "two")}
TEMPLATES = "bundles/payments/jenkins.yaml"


def test_a_team_is_pushed_edited_and_removed(platform):
    platform.repo.commit(CELL, BYSTANDERS)
    platform.connect()
    assert not platform.api.get("namespaces", "team-checkout")

    platform.repo.commit(tenant("checkout", [template("go", "golang:1.24")]))
    eventually(lambda: platform.team("checkout").is_ready)
    namespace = platform.api.get("namespaces", "team-checkout")["metadata"]
    assert namespace["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"
    assert "ownerReferences" not in namespace
    assert sorted(platform.generated("checkout")) == [
        "configmaps jenkins/varroa-tenant-checkout.lts-1",
        "rolebindings team-checkout/team-checkout",
        "rolebindings team-checkout/varroa-cloud-checkout",
        "roles team-checkout/varroa-cloud-checkout",
        "secrets jenkins/varroa-tenant-checkout.lts-1",
        "serviceaccounts team-checkout/varroa-agent-checkout",
        "serviceaccounts team-checkout/varroa-cloud-checkout",
    ]
    assert platform.images("checkout") == {"checkout-go": "golang:1.24"}

    edit = platform.repo.commit({"bundles/checkout/jenkins.yaml": jenkins([template("go", "golang:1.25")])})
    eventually(lambda: platform.team("checkout").status["revision"] == edit)
    assert platform.images("checkout") == {"checkout-go": "golang:1.25"}

    platform.repo.commit(dict.fromkeys(tenant("checkout")))
    eventually(lambda: platform.team_names == ["one", "two"] and not platform.generated("checkout"))
    eventually(
        lambda: (
            not platform.api.list("composedbundles")
            and not platform.api.list("configmaps", "", "varroa.dev/bundle-content")
        )
    )
    del namespace["labels"]["varroa.dev/team-name"]
    eventually(
        lambda: platform.seen("namespaces", "team-checkout")["metadata"]["labels"] == namespace["labels"]
    )
    assert platform.seen("namespaces", "team-checkout")["metadata"]["uid"] == namespace["uid"]
    base = platform.api.get("configmaps", "jenkins/varroa-cell-lts-1")["data"]["varroa-base.yaml"]
    assert yaml.safe_load(base)["jenkins"]["clouds"] == []


def test_a_teams_group_can_work_in_its_namespace_and_not_in_anothers(platform):
    platform.push(
        CELL, tenant("payments"), tenant("search"), {"teams/audit.yaml": team("audit", roleRef="viewer")}
    )
    can = platform.api.can
    assert can("payments-group", "create", "deployments", "team-payments", group="apps")
    assert not can("payments-group", "get", "pods", "team-search")
    assert not can("payments-group", "get", "secrets", "jenkins")
    assert not can("payments-group", "create", "composedbundles", "team-payments", group="varroa.dev")
    assert not can("payments-group", "create", "cells", "team-payments", group="varroa.dev")
    assert (
        can("audit-group", "get", "pods", "team-audit"),
        can("audit-group", "create", "pods", "team-audit"),
    ) == (True, False)
    cloud, agent = (
        f"system:serviceaccount:team-payments:varroa-{role}-payments" for role in ("cloud", "agent")
    )
    assert can(cloud, "create", "pods", "team-payments")
    assert not can(cloud, "create", "pods", "team-search")
    assert not can(cloud, "get", "secrets", "team-payments")
    assert not can(agent, "get", "pods", "team-payments")


def test_the_cluster_ends_up_as_render_says(platform):
    shutil.copytree(FIXTURES / "platform", platform.repo.folder, dirs_exist_ok=True)
    commit = platform.push()
    assert (platform.config_repo().is_ready, platform.config_repo().status["appliedRevision"]) == (
        True,
        commit,
    )
    rendered = json.loads(platform.cli("render", platform.repo.folder, "--format", "json").stdout)["items"]
    assert len(rendered) > 50
    assert platform.differences_from(rendered) == []


def test_status_and_events_carry_the_bundles_warnings_placed_or_not(platform):
    text = jenkins([template("lint", yaml="${HOME}"), template("go")]) + "unclassified: {}\n"
    commit = platform.push(tenant(), {TEMPLATES: text})
    unplaced = platform.team("payments")
    assert (unplaced.reason, unplaced.condition("Placed")["status"]) == ("AwaitingCell", "False")
    assert "create a Cell" in unplaced.message
    assert unplaced.warnings == ["PodTemplateSkipped", "BundleKeysIgnored"]
    assert platform.api.get("rolebindings", "team-payments/team-payments")

    platform.push(CELL)
    placed = platform.team("payments")
    assert (placed.is_ready, placed.seats, placed.status["revision"]) == (True, ["lts-1 active"], commit)
    assert placed.condition("Placed")["reason"] == "TenantPlaced"
    warnings = placed.condition("TenantWarnings")
    assert warnings["status"] == "True"
    assert [entry.partition(":")[0] for entry in warnings["message"].split("; ")] == placed.warnings
    assert any("still holds ${HOME}" in event for event in platform.events(placed))
    assert platform.seen("cells", "jenkins/lts-1").status["tenants"] == 1

    platform.push({TEMPLATES: jenkins([template("go")])})
    assert platform.team("payments").condition("TenantWarnings")["status"] == "False"


def test_a_commit_writes_only_the_objects_of_the_team_that_it_touches(platform):
    first = platform.push(CELL, tenant("payments"), tenant("search"))
    mark = platform.mark()
    platform.push({"README.md": "words"})
    assert [
        write for write in platform.writes(mark) if "configrepos" not in write and "events" not in write
    ] == []
    platform.push({TEMPLATES: jenkins([template("new")])})
    assert [write for write in platform.writes(mark) if "search" in write or "cell" in write] == []
    assert platform.team("search").status["revision"] == first


def test_a_team_made_with_kubectl_is_reconciled_and_recovers_as_what_it_lacks_appears(platform):
    spec = pipelines("manual", composedBundleRef={"name": "manual"})
    platform.apply(manifest("Team", "manual", namespaces=["team-manual"], pipelines=spec))

    def lacks():
        return [problem["reason"] for problem in platform.team("manual").status.get("problems", [])]

    eventually(lambda: lacks() == ["NamespaceMissing", "BundleMissing", "AwaitingCell"])
    assert "kubectl create namespace team-manual" in platform.team("manual").message
    platform.api.ensure_namespace("team-manual")
    platform.api.ensure_namespace("jenkins")
    platform.apply(cell())
    eventually(lambda: lacks() == ["BundleMissing"])
    assert platform.images("manual") == {}

    platform.apply(bundle("manual"))
    commit = platform.push({"bundles/manual/jenkins.yaml": jenkins([template("go")])})
    assert (platform.team("manual").is_ready, platform.team("manual").status["revision"]) == (True, commit)
    assert platform.images("manual") == {"manual-go": "busybox"}
    assert platform.seen("composedbundles", "team-manual/manual").is_ready
    assert (
        "pod-security.kubernetes.io/enforce"
        not in platform.api.get("namespaces", "team-manual")["metadata"]["labels"]
    )

    platform.kubectl("delete", "team", "manual")
    assert platform.generated("manual") == {}


def test_a_tenant_keeps_its_last_templates_while_its_bundle_is_missing(platform):
    files = tenant()
    platform.push(CELL, files)
    renamed = files["teams/payments.yaml"].replace("      name: payments", "      name: other")
    for change, reason in [
        ({TEMPLATES: None}, "BundleInputNotFound"),
        ({"composed/payments.yaml": None}, "BundleMissing"),
        ({"teams/payments.yaml": renamed}, "BundleMissing"),
    ]:
        platform.push(change)
        eventually(lambda reason=reason: platform.team("payments").reason == reason)
        assert platform.images() == {"payments-golang": "busybox"}
    platform.push(files)
    assert platform.team("payments").is_ready


def test_a_merged_jenkins_yaml_that_does_not_parse_gives_one_entry_and_no_template(platform):
    platform.push(CELL, tenant())
    platform.push({TEMPLATES: "jenkins: [oops"})
    assert (platform.team("payments").warnings, platform.images()) == (["BundleKeysIgnored"], {})


def test_a_cell_in_a_teams_own_namespace_comes_up_in_the_same_commit(platform):
    platform.push(tenant("solo"), {"cells/own.yaml": cell("own", "team-solo")})
    assert (platform.config_repo().is_ready, platform.team("solo").seats) == (True, ["own active"])
    assert platform.api.get("configmaps", "team-solo/varroa-tenant-solo.own")


def test_a_custom_role_needs_bind_and_status_says_so(platform):
    platform.kubectl("create", "clusterrole", "deployer", "--verb=create", "--resource=deployments.apps")
    platform.push(
        {
            "settings.yaml": settings(roles={"deployer": "deployer"}),
            "t.yaml": team("custom", roleRef="deployer"),
        }
    )
    assert (platform.team("custom").reason, "needs bind" in platform.team("custom").message) == (
        "ApplyFailed",
        True,
    )
    platform.kubectl(
        "create",
        "clusterrole",
        "bind-deployer",
        "--verb=bind",
        "--resource=clusterroles",
        "--resource-name=deployer",
    )
    platform.kubectl(
        "create",
        "clusterrolebinding",
        "bind-deployer",
        "--clusterrole=bind-deployer",
        "--serviceaccount=varroa-system:varroa-controller",
    )
    eventually(lambda: platform.team("custom").is_ready)


def test_kubectl_reads_every_scalar_as_the_table_says(platform):
    values = "".join(f"  v{index}: {text}\n" for index, text in enumerate(AS_KUBECTL_READS))
    text = f"apiVersion: example.com/v1\nkind: Probe\nmetadata: {{name: p}}\nspec:\n{values}"
    read = json.loads(
        platform.kubectl("label", "--local", "-f", "-", "x=y", "-o", "json", stdin=text).stdout
    )["spec"]
    assert [read[f"v{index}"] for index in range(len(read))] == list(AS_KUBECTL_READS.values())


def test_git_and_kubectl_make_the_same_team_of_the_same_text(platform):
    text = """\
apiVersion: varroa.dev/v1alpha1
kind: Team
metadata: {name: scalars}
spec:
  displayName: 1:30
  members: [12e45678, 2024-01-15, =]
  subjects:
  namespaces: [team-scalars]
  provisionNamespaces: yes
  pipelines: {profile: lts, agentNamespace: team-scalars,
              cronBackstop: n, rehydrateBuilds: 010, standby: 08, members: 1e1}
"""
    by_kubectl = json.loads(platform.apply(text, "--dry-run=server", "-o", "json").stdout)["spec"]
    platform.push(
        {"teams/équipe à part.YAML": ("\ufeff" + text.replace("\n", "\r\n") + "---\r\n").encode("utf-16-le")}
    )
    assert platform.team("scalars")["spec"] == by_kubectl
    assert (by_kubectl["pipelines"]["rehydrateBuilds"], by_kubectl["pipelines"]["cronBackstop"]) == (8, False)
    assert Offline({"t.yaml": text}).errors == []
