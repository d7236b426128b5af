"""Shared clouds on a real API server, with its quota controller. A pod here is what a cell would create."""

import base64
import json
import time

import pytest
import yaml

from gitops.features.teams.pod_lifetimes import controller_label
from gitops.localcluster.processes import clean_environment
from tests.core.test_clouds import EXAMPLE, ORDERS, clouds_in
from tests.support.api import Api
from tests.support.builds import Caller
from tests.support.forked import Forked
from tests.support.jenkins_double import CREDENTIALS, JenkinsDouble
from tests.support.repos import cell, dump, shared_cloud, team, template
from tests.support.waiting import eventually

NOBODY_HOME = "http://127.0.0.1:1"


class Borrower:
    def __init__(self, platform, name):
        self._platform, self._name = platform, name

    def order(self, key="varroa-shared-clouds.yaml"):
        found = self._platform.api.get("configmaps", f"jenkins/varroa-shared-clouds.{self._name}")
        return list(clouds_in(found, key)) if found else []

    def api(self, cloud):
        """With the token that the cell has been given."""
        [data] = self._platform.seen("secrets", f"jenkins/varroa-shared-clouds.{self._name}")["data"].values()
        [domain] = yaml.safe_load(base64.b64decode(data))["credentials"]["system"]["domainCredentials"]
        tokens = {each["string"]["id"]: each["string"]["secret"] for each in domain["credentials"]}
        return Api(self._platform.plane, tokens[f"varroa-shared-{cloud}"])

    def ask(self, cloud, name, *, refreshed=None, api=None, namespace=None):
        url = self._platform.seen("cells", f"jenkins/{self._name}")["spec"]["jenkinsUrl"]
        metadata = {"name": name, "labels": {"kubernetes.jenkins.io/controller": controller_label(url)}}
        metadata["labels"] |= (
            {"varroa.dev/cell": self._name, "varroa.dev/cell-namespace": "jenkins"}
            if self._name == "m1"
            else {}
        )
        metadata["annotations"] = {
            "kubernetes.jenkins.io/last-refresh": str(int((refreshed or time.time()) * 1000))
        }
        spec = {
            "serviceAccountName": "varroa-shared-agent",
            "containers": [{"name": "jnlp", "image": "agent"}],
        }
        key = f"{namespace or f'shared-{cloud}'}/"
        status, answer = (api or self.api(cloud)).call(
            "POST", "pods", key, {"metadata": metadata, "spec": spec}
        )
        return "leased" if status == 201 else answer["message"]

    def lease(self, cloud, name, **options):
        """A cell may create pods only once the quota has been counted."""
        eventually(lambda: self.ask(cloud, name, **options) == "leased")


def cloud(platform, name="c1"):
    return platform.seen("sharedclouds", name)


def quota_holds(platform, name, pods):
    eventually(
        lambda: (
            platform.seen("resourcequotas", f"shared-{name}/varroa-capacity").status.get("hard")
            == {"pods": pods}
        )
    )


@pytest.fixture
def m1(platform):
    platform.push(EXAMPLE)
    return Borrower(platform, "m1")


def test_the_example_gives_its_order_and_capacity_holds_whichever_cell_asks(platform, m1):
    assert {name: Borrower(platform, name).order() for name in ORDERS} == ORDERS
    rendered = json.loads(platform.cli("render", platform.repo.folder, "--format", "json").stdout)["items"]
    eventually(lambda: platform.differences_from(rendered) == [])
    m2 = Borrower(platform, "m2")
    m1.lease("c1", "first")
    m2.lease("c1", "second")
    assert all("exceeded quota" in each.ask("c1", "third") for each in (m1, m2))
    assert "forbidden" in m1.ask("c1", "elsewhere", namespace="shared-c3")
    assert m1.api("c1").call("GET", "secrets", "shared-c1/")[0] == 403

    eventually(lambda: cloud(platform).status["holders"] == {"jenkins/m1": 1, "jenkins/m2": 1})
    leases = json.loads(platform.cli("cloud", "leases", "c1", "--format", "json").stdout)["leases"]
    assert [(each["lease"], each["cell"], each["lastRefresh"][:2]) for each in leases] == [
        ("first", "jenkins/m1", "20"),
        ("second", "jenkins/m2", "20"),
    ]
    assert platform.cli("cloud", "list").stdout.splitlines()[1].split()[:5] == [
        "c1",
        "F1",
        "online",
        "2",
        "2",
    ]
    assert platform.cli("explain", "cloud", "m1", "linux").stdout.startswith("c3, with the template c3-linux")
    viewer = Caller(platform, {"Authorization": f"Bearer {platform.product.viewer_token()}"})
    folders = viewer.must("GET", "clouds")["folders"]
    assert [
        (each["path"], [x["leases"] for x in each["clouds"]], len(each["cells"])) for each in folders
    ] == [("", [0], 1), ("F1", [2], 1), ("F1/F3", [], 1), ("F2", [0], 1)]
    platform.api.ensure_namespace("monitoring")
    intruder = shared_cloud("c", namespace="monitoring")
    assert (
        "ObjectNotOurs" in eventually(lambda: platform.apply(intruder, "--dry-run=server", ok=False)).stderr
    )
    assert "shared cloud" in platform.apply(team("t", namespaces=["shared-c1"]), ok=False).stderr


def test_offline_gives_no_new_lease_lets_the_rest_finish_and_is_an_override_that_the_sync_respects(
    platform, m1
):
    m1.lease("c1", "running")
    platform.cli("cloud", "offline", "c1", "--reason", "disk swap")
    platform.sync()
    quota_holds(platform, "c1", "0")
    eventually(lambda: "exceeded quota" in m1.ask("c1", "new", api=m1.api("c1")))
    eventually(lambda: (m1.order(), m1.order("varroa-shared-draining.yaml")) == (["c3"], ["c1"]))
    seen = cloud(platform)
    assert (
        seen["spec"]["online"],
        seen.condition("Online")["reason"],
        seen.status["override"]["reason"],
    ) == (True, "Overridden", "disk swap")
    assert (platform.config_repo().is_ready, platform.pod_names) == (True, ["running"])

    platform.push({"c1.yaml": shared_cloud("c1", folder="F1", capacity=3)})
    platform.cli("cloud", "online", "c1")
    eventually(lambda: (m1.order(), m1.order("varroa-shared-draining.yaml")) == (["c1", "c3"], []))
    quota_holds(platform, "c1", "3")


def test_an_online_cloud_is_changed_only_together_with_going_offline(platform):
    catalog = {"catalog/pod-templates/go.yaml": dump([template("go")])}
    platform.push({"m1.yaml": cell("m1"), "c1.yaml": shared_cloud("c1")}, catalog)
    platform.apply(shared_cloud("manual"))
    refusal = platform.apply(shared_cloud("manual", capacity=5), ok=False).stderr
    assert ("CloudOnline: spec.capacity" in refusal, "take it offline first" in refusal) == (True, True)
    platform.apply(shared_cloud("manual", online=False, templates=[{"itemRef": {"name": "go"}}]))
    platform.cli("cloud", "online", "manual")
    eventually(
        lambda: (
            [each["name"] for each in cloud(platform, "manual").status["offer"]["templates"]] == ["manual-go"]
        )
    )

    platform.push({"c1.yaml": shared_cloud("c1", capacity=5)})
    assert (platform.config_repo().reason, cloud(platform)["spec"]["capacity"]) == ("CloudOnline", 2)
    platform.push({"c1.yaml": shared_cloud("c1", capacity=5, online=False)})
    assert (platform.config_repo().is_ready, cloud(platform).status["offer"]["capacity"]) == (True, 5)

    # What is stored past the webhook changes nothing for the cells.
    platform.apply(
        shared_cloud("manual", namespace="kube-system"),
        "--server-side",
        "--force-conflicts",
        "--field-manager=varroa-gitops",
    )
    eventually(lambda: cloud(platform, "manual").reason == "NamespaceProtected")
    assert (Borrower(platform, "m1").order(), platform.api.list("resourcequotas", "kube-system")) == (
        ["manual"],
        [],
    )


def test_a_move_leaves_agents_alone_and_revokes_a_credential_once_its_last_lease_ends(platform, m1):
    m2, m3 = Borrower(platform, "m2"), Borrower(platform, "m3")
    m1.lease("c1", "running")
    holder, idle = m1.api("c1"), m2.api("c1")
    # The first commit still writes for m4 once its cloud's quota has been counted.
    account = "system:serviceaccount:shared-c3:varroa-cell.jenkins.m4"
    eventually(lambda: platform.api.can(account, "create", "pods", "shared-c3"))
    since = platform.mark()
    platform.push({"c1.yaml": shared_cloud("c1", folder="F2")})
    assert (m1.order(), m2.order(), m3.order()) == (["c3"], ["c3"], ["c1", "c2", "c3"])
    assert not [write for write in platform.writes(since) if "m4" in write or "/pods" in write]
    eventually(lambda: idle.call("GET", "pods", "shared-c1/")[0] in (401, 403))
    account = "system:serviceaccount:shared-c1:varroa-cell.jenkins.m1"
    eventually(lambda: not platform.api.can(account, "create", "pods", "shared-c1"))
    assert 'cannot create resource "pods"' in m1.ask("c1", "new", api=holder)
    assert m1.order("varroa-shared-draining.yaml") == ["c1"]

    platform.push({"m1.yaml": cell("m1", folder="F1", jenkinsUrl="http://renamed.example.com")})
    holder.delete("pods", "shared-c1/running")
    eventually(lambda: not platform.api.get("serviceaccounts", "shared-c1/varroa-cell.jenkins.m1"))
    eventually(lambda: m1.order("varroa-shared-draining.yaml") == [])
    platform.push({"m1.yaml": cell("m1", folder="F2/new")})
    assert m1.order() == ["c1", "c2", "c3"]
    m1.lease("c1", "again")


def test_an_online_cloud_is_not_deleted_and_an_offline_one_waits_for_its_leases_or_a_force_release(
    platform, m1
):
    m1.lease("c1", "stuck")
    assert "take it offline first" in platform.kubectl("delete", "sharedcloud", "c1", ok=False).stderr
    assert "take it offline first" in platform.cli("cloud", "delete", "c1", code=1).stderr
    platform.push({"c1.yaml": None})
    assert (platform.config_repo().reason, m1.order()) == ("CloudOnline", ["c1", "c3"])
    platform.cli("cloud", "offline", "c1")
    eventually(lambda: cloud(platform).reason == "LeasesHeld")
    assert m1.api("c1").call("GET", "pods", "shared-c1/stuck")[0] == 200

    assert "nothing was released" in platform.cli("cloud", "force-release", "stuck", code=1).stderr
    assert platform.pod_names == ["stuck"]
    env = clean_environment(KUBECONFIG=str(platform.plane.kubeconfig))
    with Forked("gitops", "cloud", "force-release", "stuck", env=env) as command:
        print("y", file=command.stdin, flush=True)
        assert command.wait() == 0
    eventually(lambda: not platform.api.get("sharedclouds", "c1"))
    assert (
        platform.api.list("rolebindings", "shared-c1"),
        platform.api.get("namespaces", "shared-c1")["status"]["phase"],
    ) == ([], "Active")

    platform.apply(shared_cloud("manual", online=False))
    platform.cli("cloud", "delete", "manual", "--wait")
    assert platform.api.get("sharedclouds", "manual") is None


def test_offline_clouds_swap_namespaces_and_a_cell_that_loses_its_team_loses_its_account(platform):
    def clouds(**namespaces):
        return {
            f"{name}.yaml": shared_cloud(name, namespace=each, online=False)
            for name, each in namespaces.items()
        }

    platform.push(
        clouds(a="shared-left", b="shared-right"),
        {"t.yaml": team("t"), "u.yaml": team("u"), "own.yaml": cell("own", "team-t")},
    )
    platform.push(clouds(a="shared-right", b="shared-left"))
    eventually(
        lambda: (
            [cloud(platform, name).status.get("offer", {}).get("namespace") for name in "ab"]
            == ["shared-right", "shared-left"]
        )
    )
    eventually(lambda: platform.api.get("serviceaccounts", "shared-left/varroa-cell.team-t.own"))
    platform.push({"t.yaml": None})
    eventually(lambda: not platform.api.get("serviceaccounts", "shared-left/varroa-cell.team-t.own"))


def test_a_lost_lease_is_recovered_only_when_its_cell_is_known_to_be_alive(platform, clock):
    jenkins = JenkinsDouble()
    try:
        platform.api.ensure_namespace("jenkins")
        platform.put_secret("jenkins/api", CREDENTIALS)
        urls = {"answers": jenkins.url, "refreshes": f"{NOBODY_HOME}/a", "silent": f"{NOBODY_HOME}/b"}
        files = {f"{name}.yaml": cell(name, jenkinsUrl=url, folder="F1") for name, url in urls.items()}
        files["answers.yaml"] = cell(
            "answers", jenkinsUrl=jenkins.url, apiTokenSecretRef={"name": "api"}, folder="F1"
        )
        platform.push(
            files, {"c1.yaml": shared_cloud("c1", capacity=5, folder="F1"), "c3.yaml": shared_cloud("c3")}
        )
        start, silent = clock.now().timestamp(), Borrower(platform, "silent")
        for name in urls:
            Borrower(platform, name).lease("c1", f"of-{name}", refreshed=start)
        Borrower(platform, "answers").lease("c1", "in-use", refreshed=start)
        Borrower(platform, "refreshes").lease("c1", "fresh", refreshed=start + 3600)
        jenkins.agents = ["in-use"]
        eventually(lambda: len(clock.cached("Pod")) == 5)

        clock.advance(minutes=9)
        eventually(lambda: cloud(platform).status["flagged"] == ["of-silent"])
        eventually(lambda: silent.order() == ["c3", "c1"])
        assert len(platform.pod_names) == 5
        clock.advance(minutes=2)
        eventually(lambda: "of-refreshes" not in platform.pod_names)
        assert "of-answers" in platform.pod_names
        eventually(lambda: len(clock.cached("Pod")) == 4)
        clock.advance(minutes=1)
        eventually(lambda: sorted(cloud(platform).status["flagged"]) == ["in-use", "of-silent"])
        assert (platform.pod_names, cloud(platform).condition("LeasesFlagged")["status"]) == (
            ["fresh", "in-use", "of-silent"],
            "True",
        )
        eventually(lambda: silent.order() == ["c1", "c3"])
    finally:
        jenkins.close()
