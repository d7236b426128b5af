"""Drift, broken watches, restarts and rival replicas."""

import contextlib
import json
import signal
import socket
from functools import reduce
from urllib.parse import urlsplit

import pytest

from gitops.localcluster.processes import answers
from tests.support.api import Api
from tests.support.platform import CONTROLLER_FLAGS, metric
from tests.support.proxy import ApiProxy
from tests.support.repos import CELL, Offline, cell, pipelines, team, template, tenant
from tests.support.waiting import eventually

CONFIG_MAP = "jenkins/varroa-tenant-payments.lts-1"
BINDING = "team-payments/team-payments"
SHORT_WATCHES = pytest.mark.parametrize("proxy", [("--watch-timeout", "4s")], indirect=True, ids=["4s"])


def many(count, image="busybox"):
    files = {"cells/lts-1.yaml": cell(maxTenants=1000)}
    for number in range(count):
        files |= tenant(f"t{number:02}", [template("go", image)])
    return files


def test_an_edited_or_deleted_object_is_put_back_and_another_controllers_annotation_stays(platform):
    platform.push(CELL, tenant())
    platform.connect(interval="1h")
    wanted = platform.api.get("configmaps", CONFIG_MAP)["data"]
    tampering = {
        "data": dict.fromkeys([*wanted, "extra.yaml"], "x"),
        "metadata": {"annotations": {"backup.example.com/at": "noon"}},
    }
    platform.api.patch("configmaps", CONFIG_MAP, tampering, "?fieldManager=other")
    eventually(lambda: platform.api.get("configmaps", CONFIG_MAP)["data"] == wanted)
    assert (
        platform.api.get("configmaps", CONFIG_MAP)["metadata"]["annotations"]["backup.example.com/at"]
        == "noon"
    )
    eventually(
        lambda: (
            f"DriftRepaired: undid an edit of ConfigMap {CONFIG_MAP}"
            in platform.events(platform.team("payments"))
        )
    )

    platform.api.patch(
        "rolebindings",
        BINDING,
        {"subjects": [{"kind": "User", "name": "intruder"}], "metadata": {"labels": None}},
    )
    eventually(
        lambda: [s["name"] for s in platform.seen("rolebindings", BINDING)["subjects"]] == ["payments-group"]
    )
    platform.api.patch("configmaps", CONFIG_MAP, {"immutable": True, "data": {"extra.yaml": "x"}})
    eventually(lambda: platform.seen("configmaps", CONFIG_MAP)["data"] == wanted)

    before = platform.generated("payments")
    for name in before:
        platform.api.delete(*name.split())
    platform.api.delete("configmaps", "jenkins/varroa-cell-lts-1")
    eventually(
        lambda: (
            platform.generated("payments").keys() == before.keys()
            and platform.seen("configmaps", "jenkins/varroa-cell-lts-1")
        )
    )
    uid = platform.team("payments")["metadata"]["uid"]
    platform.api.delete("teams", "payments")
    eventually(
        lambda: platform.team("payments")["metadata"]["uid"] != uid and platform.team("payments").is_ready
    )


def test_a_namespace_may_be_made_stricter_and_not_looser(platform):
    level = "pod-security.kubernetes.io/enforce"
    platform.push({"t.yaml": team("strict")})
    platform.api.patch("namespaces", "team-strict", {"metadata": {"labels": {level: "privileged"}}})
    eventually(
        lambda: platform.api.get("namespaces", "team-strict")["metadata"]["labels"][level] == "baseline"
    )
    platform.api.patch("namespaces", "team-strict", {"metadata": {"labels": {level: "restricted"}}})
    platform.push({"t.yaml": team("strict", displayName="x")})
    assert platform.api.get("namespaces", "team-strict")["metadata"]["labels"][level] == "restricted"


@pytest.mark.parametrize("flags", [[], ["--server-side"]])
def test_a_team_adopted_from_kubectl_loses_what_git_then_removes(platform, flags):
    with_export = team("a", pipelines=pipelines("a", exports=[{"job": "x", "callers": ["a"]}]))
    platform.apply(with_export, *flags)
    uid = platform.team("a")["metadata"]["uid"]
    platform.push(CELL, {"a.yaml": with_export})
    platform.push({"a.yaml": team("a", pipelines=pipelines("a"))})
    eventually(lambda: "exports" not in platform.team("a")["spec"]["pipelines"])
    assert platform.team("a")["metadata"]["uid"] == uid
    platform.api.patch("teams", "a", {"spec": {"members": ["added-by-hand"]}})
    eventually(lambda: "members" not in platform.team("a")["spec"])


def test_settled_teams_cost_no_write_when_they_are_looked_at_again_or_after_a_restart(platform):
    failing = team("failing", namespaces=["never-made"], provisionNamespaces=False)
    platform.push(many(20), {"failing.yaml": failing})
    eventually(lambda: [each["status"]["tenants"] for each in platform.api.list("cells")] == [20])
    platform.sync()
    mark, passes = platform.mark(), 'varroa_pass_seconds_count{queue="team"}'
    before = metric(platform.controller, passes)
    for name in platform.team_names:
        platform.api.patch("teams", name, {"metadata": {"annotations": {"nudge": "1"}}})
    eventually(lambda: metric(platform.controller, passes) >= before + 21)
    platform.controller.stop()
    assert platform.writes(mark) == []

    # It ends only when every pass is over. The one repair shows that it looked, and that a write would be seen.
    platform.api.delete("rolebindings", "team-t19/team-t19")
    once = platform.product.start_controller("--once", PYTHONHASHSEED="12345")
    assert once.popen.wait(60) == 1
    assert platform.writes(mark) == [
        "patch /apis/rbac.authorization.k8s.io/v1/namespaces/team-t19/rolebindings/team-t19"
    ]
    assert platform.team("failing").reason == "NamespaceMissing"


@pytest.mark.parametrize("mode", ["gone", "gone-in-stream"])
def test_after_410_gone_it_lists_again_and_notices_a_deletion_in_the_gap(platform, proxy, mode):
    platform.push({"a.yaml": team("a")})
    uid = platform.team("a")["metadata"]["uid"]
    proxy.mode = "silent"
    platform.api.delete("teams", "a")
    proxy.lists.clear()
    proxy.mode = mode
    proxy.cut_watches()
    eventually(lambda: platform.team("a")["metadata"]["uid"] != uid and platform.team("a").is_ready)
    assert "/apis/varroa.dev/v1alpha1/teams" in proxy.lists


@SHORT_WATCHES
def test_a_watch_that_goes_silent_is_replaced(platform, proxy):
    platform.push({"a.yaml": team("a")})
    proxy.mode = "silent"
    platform.api.delete("rolebindings", "team-a/team-a")
    eventually(lambda: not answers(f"{platform.controller.url}/readyz"))
    proxy.mode = "pass"
    eventually(lambda: platform.api.get("rolebindings", "team-a/team-a"))


def test_what_a_deletion_orphans_is_not_taken_back_by_a_controller_that_has_yet_to_hear_of_it(
    platform, proxy
):
    platform.push(CELL)
    platform.apply(team("kept", pipelines=pipelines("kept")))
    eventually(lambda: platform.team("kept").is_ready)
    kept, passes = platform.generated("kept"), 'varroa_pass_seconds_count{queue="team"}'
    platform.agent_pod("build", "kept")
    proxy.lagging = "teams"
    platform.kubectl("delete", "team", "kept", "--cascade=orphan", "--wait=false")
    eventually(lambda: "orphan" not in platform.team("kept")["metadata"]["finalizers"])
    before = metric(platform.controller, passes)
    platform.api.patch("namespaces", "team-kept", {"metadata": {"annotations": {"nudge": "1"}}})
    eventually(lambda: metric(platform.controller, passes) > before)
    proxy.caught_up.set()
    eventually(lambda: platform.team_names == [])
    assert (platform.generated("kept"), platform.pod_names) == (kept, ["build"])


@SHORT_WATCHES
def test_a_watch_of_a_kind_that_never_changes_is_renewed_and_does_not_fail(platform, proxy):
    before = platform.controller.log.read_text().count("did not answer in time")
    eventually(lambda: proxy.watched.count("/apis/varroa.dev/v1alpha1/sharedclouds") >= 3)
    assert platform.controller.log.read_text().count("did not answer in time") == before


def test_it_outlasts_a_restart_of_the_api_server_and_its_health_says_what_is_so(platform):
    platform.controller.stop()
    platform.controller = controller = platform.product.start_controller("--lease", "90s").wait_until_ready()
    platform.push({"a.yaml": team("a")})
    platform.plane.stop_api_server()
    eventually(lambda: not answers(f"{controller.url}/readyz"))
    assert answers(f"{controller.url}/healthz")
    assert metric(controller, 'varroa_verdict{state="unknown"}') == 1
    platform.repo.commit({"b.yaml": team("b")})
    platform.plane.start_api_server()
    eventually(lambda: platform.team("b").is_ready, seconds=90)
    controller.wait_until_ready()
    eventually(
        lambda: (
            "is held by"
            in platform.plane.kubectl(
                "create", "--dry-run=server", "-f", "-", stdin=team("c", namespaces=["team-b"])
            ).stderr
        )
    )
    assert controller.stop() == 0


def test_a_token_file_can_rotate(platform, tmp_path):
    def rotate(name):
        platform.kubectl("-n", "varroa-system", "create", "secret", "generic", name)
        bound = ["--bound-object-kind=Secret", f"--bound-object-name={name}"]
        (tmp_path / "token").write_text(
            platform.kubectl("-n", "varroa-system", "create", "token", "varroa-controller", *bound).stdout
        )
        return Api(platform.plane, (tmp_path / "token").read_text().strip())

    first = rotate("first")
    config = json.loads(platform.product.kubeconfigs["controller"].read_text())
    config["users"][0]["user"] = {"tokenFile": str(tmp_path / "token")}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    platform.controller.stop()
    platform.start_controller(KUBECONFIG=str(tmp_path / "kubeconfig"))
    rotate("second")
    platform.api.delete("secrets", "varroa-system/first")
    eventually(lambda: first.call("GET", "teams")[0] == 401)
    platform.push({"a.yaml": team("a")})
    assert platform.team("a").is_ready
    assert platform.controller.stop() == 0


def test_kill_9_in_the_middle_of_a_sync_changes_nothing_about_its_end(platform):
    platform.push(many(5, "old"), {f"keep{n}.yaml": team(f"keep{n}") for n in range(4)})
    change = many(9, "new") | {
        "cells/lts-1.yaml": cell(maxTenants=1000, evacuate=True),
        "cells/lts-2.yaml": cell("lts-2", maxTenants=1000),
    }
    change |= dict.fromkeys(tenant("t00") | tenant("t01"))
    platform.controller.stop()
    commit = platform.repo.commit(change)

    for writes in (3, 20, 40):
        with contextlib.closing(ApiProxy(platform.plane, writes)) as proxy:
            kubeconfig = proxy.kubeconfig(platform.product.kubeconfigs["controller"])
            controller = platform.product.start_controller(KUBECONFIG=str(kubeconfig))
            assert proxy.has_held_a_write.wait(40)
            assert controller.stop(grace=0) == -signal.SIGKILL
        assert platform.config_repo().status["appliedRevision"] != commit
        platform.api.delete("leases", "varroa-system/varroa-controller")
    platform.start_controller()
    platform.sync()
    eventually(
        lambda: (
            platform.differences_from(
                Offline(change, {f"keep{n}.yaml": team(f"keep{n}") for n in range(4)}).objects
            )
            == []
        )
    )


def test_a_leader_that_hangs_is_replaced_and_never_writes_again(platform):
    platform.push({"a.yaml": team("a")})
    first, second = (
        platform.controller,
        platform.product.start_controller(*CONTROLLER_FLAGS, name="standby").wait_until_ready(),
    )
    platform.push({"a.yaml": team("a", members=["x"])})
    assert (metric(first, "varroa_leader"), metric(second, "varroa_leader")) == (1, 0)
    assert '"object"' not in second.log.read_text()

    first.popen.send_signal(signal.SIGSTOP)
    platform.push({"a.yaml": team("a", members=["y"]), "b.yaml": team("b")})
    assert (metric(second, "varroa_leader"), platform.team("b").is_ready) == (1, True)
    assert second.stop() == 0
    assert platform.api.get("leases", "varroa-system/varroa-controller")["spec"]["holderIdentity"] == ""

    platform.api.delete("rolebindings", "team-a/team-a")
    mark = len(platform.audit())
    first.popen.send_signal(signal.SIGCONT)
    assert first.popen.wait(30) == 2
    assert platform.writes(mark) == []


def test_logs_are_json_and_name_the_team_and_the_revision(platform):
    commit = platform.push({"a.yaml": team("a")})
    records = [
        json.loads(line) for line in platform.controller.log.read_text().splitlines() if commit in line
    ]
    assert {"event": "created", "object": "RoleBinding team-a/team-a", "team": "a", "revision": commit} in [
        {key: record.get(key) for key in ("event", "object", "team", "revision")} for record in records
    ]


def test_what_a_library_logs_is_json_too(platform):
    log, address = platform.controller.log, urlsplit(platform.controller.url)
    start = log.stat().st_size
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(b"this is not HTTP\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 400")
    records = [json.loads(line) for line in log.read_bytes()[start:].splitlines()]
    assert ("warning", "Invalid HTTP request received.") in [(r["level"], r["event"]) for r in records]


def test_a_tenants_deeply_nested_object_stops_neither_a_watch_nor_a_list(platform):
    platform.push(CELL, tenant())
    fields = reduce(lambda inner, _: {"f:a": inner}, range(300), {})
    entry = {"manager": "x", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    annotations = {"varroa.dev/credential-id": "deep", "varroa.dev/credential-kind": "secretText"}
    platform.put_secret("team-payments/deep", {"secret": "x"}, annotations=annotations)
    metadata = {
        "labels": {"varroa.dev/tenant-credential": "true"},
        "managedFields": [entry | {"fieldsV1": fields}],
    }
    stored = platform.api.patch("secrets", "team-payments/deep", {"metadata": metadata})
    assert json.dumps(fields) in json.dumps(stored)
    eventually(lambda: list(platform.secrets()[1]) == ["deep"])

    platform.controller.stop()
    platform.start_controller()
    platform.push(tenant(templates=[template("go", "second")]))
    assert platform.images() == {"payments-go": "second"}
