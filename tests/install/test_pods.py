"""Both servers as their pods run them, from the chart as Argo CD applies it. The tests share them, in order."""

import json
import re
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from gitops.localcluster.processes import free_port
from tests.install.argo_cd import health
from tests.install.helm import NAMESPACE, Helm, by_title
from tests.install.node import UID, running_cluster
from tests.install.prometheus import Prometheus
from tests.support.gitea import Gitea
from tests.support.programs import process_table
from tests.support.repos import ROOT, GitRepo, cell, settings, team, tenant
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    server = Gitea(tmp_path_factory.mktemp("gitea"))
    yield server
    server.close()


@pytest.fixture(scope="module")
def platform(installed, gitea, tmp_path_factory):
    folder, name = tmp_path_factory.mktemp("pods"), gitea.create_repo()
    repo = GitRepo(folder / "config-repo")
    repo.commit({"platform.yaml": f"{settings()}---\n{cell()}"}, tenant())
    gitea.push(repo, name)
    exposed = {
        "host": "varroa.example.com",
        "className": "public",
        "tlsSecretName": "tls",
        "annotations": {"a": "1"},
    }
    values = {
        "configRepo": {"url": f"{gitea.url}/{name}.git", "secretRef": {"name": "git"}},
        "controller": {
            "port": free_port(),
            "extraArgs": ["--git-timeout", "$(GIT_SECONDS)"],
            "extraEnv": [
                {"name": "GIT_SECONDS", "valueFrom": {"secretKeyRef": {"name": "git", "key": "seconds"}}}
            ],
            "secretVolumes": [{"secretName": "git", "mountPath": "/etc/extra"}],
        },
        "webhook": {"port": free_port()},
        "ca": {"configMap": "authorities", "key": "bundle.pem"},
        # Nothing listens there, so the API server is reached only if it is exempt.
        "proxy": {"url": f"http://127.0.0.1:{free_port()}"},
        "ingress": {"dashboard": exposed, "hook": exposed},
        "networkPolicy": {"enabled": True},
        "monitoring": {"enabled": True},
    }
    helm = Helm(3, folder)
    objects = list(by_title(text := helm.template(values)).values())
    assert helm.template(values) == text
    ours = [each for each in objects if not each["apiVersion"].startswith("monitoring.coreos.com")]
    waves = [
        [
            each
            for each in ours
            if each["metadata"].get("annotations", {}).get("argocd.argoproj.io/sync-wave") == wave
        ]
        for wave in (None, "1")
    ]
    with running_cluster(folder) as cluster:
        namespace = (ROOT / "manifests/namespace.yaml").read_text().replace("varroa-system", NAMESPACE)
        cluster.kubectl("apply", "--filename=-", stdin=namespace)
        cluster.kubectl("create", "configmap", "authorities", f"--from-literal=bundle.pem={gitea.authority}")
        cluster.kubectl(
            "create",
            "secret",
            "generic",
            "git",
            f"--from-literal=token={gitea.token}",
            "--from-literal=seconds=90",
        )
        cluster.kubectl("apply", "--filename=-", stdin=yaml.dump_all(waves[0]))
        pods = [cluster.start(f"varroa-{server}", installed) for server in ("controller", "webhook")]
        cluster.kubectl("apply", "--filename=-", stdin=yaml.dump_all(waves[1]))
        cluster.kubectl("wait", "configrepo/default", "--for=condition=Ready", "--timeout=90s")
        yield SimpleNamespace(cluster=cluster, pods=pods, objects=objects, applied=ours)


def test_the_controller_syncs_and_the_api_server_reaches_the_webhook_through_its_service(platform):
    assert platform.cluster.api.get("rolebindings", "team-payments/team-payments")
    refused = platform.cluster.plane.kubectl("apply", "--filename=-", stdin=team("search", namespaces=[]))
    assert '"validate.varroa.dev" denied the request' in refused.stderr


def test_each_server_has_a_uid_without_an_account_and_one_folder_to_write_in(platform):
    parents = {pid: parent for pid, parent, _ in process_table()}
    for pod in platform.pods:
        [server] = [pid for pid, parent in parents.items() if parents.get(parent) == pod.popen.pid]
        process = Path(f"/proc/{server}")
        assert (process / "uid_map").read_text().split()[0] == str(UID)
        assert str(UID) not in (process / "root/etc/passwd").read_text()
        mounts = [line.split() for line in (process / "mountinfo").read_text().splitlines()]
        writable = [
            each[4]
            for each in mounts
            if each[5].startswith("rw") and not each[4].startswith(("/dev", "/proc"))
        ]
        assert writable == ["/tmp"]


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="this machine has no IPv6")
def test_the_probes_pass_over_ipv4_and_ipv6(platform):
    for pod in platform.pods:
        for host in ("127.0.0.1", "[::1]"):
            assert (pod.passes("livenessProbe", host), pod.passes("readinessProbe", host)) == (True, True)


def test_argo_cd_would_find_every_object_healthy(platform):
    def healths():
        objects = platform.cluster.get("configrepos,teams,cells,composedbundles", "--all-namespaces")["items"]
        return [health(each)[0] for each in objects]

    eventually(lambda: healths() == ["Healthy"] * 4)


def test_argo_cd_would_find_no_drift_whichever_way_it_compares(platform):
    """The servers have written the caBundle and status by now, and the ConfigRepo is paused."""
    cluster, manifests = platform.cluster, yaml.dump_all(platform.applied)
    cluster.kubectl("patch", "configrepo", "default", "--type=merge", '--patch={"spec": {"suspend": true}}')

    def stored():
        return json.loads(
            cluster.kubectl("get", "-ojson", "--show-managed-fields", "--filename=-", stdin=manifests)
        )["items"]

    before = stored()
    # By default it makes kubectl's three-way patch, in which a default that the server adds to a list shows.
    outcomes = cluster.kubectl("apply", "--filename=-", stdin=manifests).splitlines()
    assert len(outcomes) == len(platform.applied)
    # kubectl always sends a budget's selector again. Its spec shows, below, that this changes nothing.
    assert [
        each for each in outcomes if not each.endswith(" unchanged") and "poddisruptionbudget" not in each
    ] == []

    # With server-side apply it may merge by the schema, without defaults, and an atomic value is replaced whole.
    cluster.kubectl(
        "apply", "--server-side", "--field-manager=argocd-controller", "--filename=-", stdin=manifests
    )
    after = stored()
    drift = []
    for wanted, was, live in zip(platform.applied, before, after, strict=True):
        assert live.get("spec") == was.get("spec")
        if live["kind"] == "ServiceAccount":  # It has a name, and no field that anyone could own.
            continue
        [owned] = [
            each for each in live["metadata"]["managedFields"] if each["manager"] == "argocd-controller"
        ]
        drift += [
            f"{live['kind']} {live['metadata']['name']}: {each}"
            for each in differing(owned["fieldsV1"], wanted, live)
        ]
    assert drift == []
    cluster.kubectl("patch", "configrepo", "default", "--type=merge", '--patch={"spec": {"suspend": false}}')


def differing(fields, wanted, live, path=""):
    """The paths of the values that are owned whole, and that the server has stored otherwise than they were sent."""
    if not fields and wanted != live:
        yield path
    for key, inner in fields.items():
        if key.startswith("f:"):
            yield from differing(inner, wanted.get(key[2:]), live.get(key[2:]), f"{path}.{key[2:]}")
        elif key.startswith("k:"):
            named = json.loads(key[2:])
            items = [
                next(
                    each
                    for each in side
                    if all(each.get(name, value) == value for name, value in named.items())
                )
                for side in (wanted, live)
            ]
            yield from differing(inner, *items, f"{path}[{key[2:]}]")


def test_prometheus_scrapes_both_servers_by_their_monitors_and_finds_a_leader(platform, tmp_path):
    prometheus = Prometheus(platform.cluster, platform.objects, tmp_path)

    def rules():
        [group] = prometheus.ask("rules")["groups"]
        return {rule["name"]: (rule["health"], rule["state"]) for rule in group["rules"]}

    try:
        eventually(lambda: prometheus.values("up", "job") == {"varroa-controller": 1, "varroa-webhook": 1})
        # No Jenkins runs here.
        expected = dict.fromkeys(rules(), ("ok", "inactive")) | {"VarroaCellUnreachable": ("ok", "pending")}
        eventually(lambda: rules() == expected, seconds=90)
        dashboard = json.loads((ROOT / "manifests/monitoring/grafana-dashboard.json").read_text())
        queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]

        def only_what_has_not_happened_is_empty():
            empty = [each for each in queries if not prometheus.values(each, "job")]
            assert [each for each in empty if not re.search("repaired|reaped|diagnostics", each)] == []
            return True

        eventually(only_what_has_not_happened_is_empty)

        assert platform.pods[0].terminate() == 0
        eventually(lambda: rules()["VarroaNoLeader"] == ("ok", "pending"))
    finally:
        prometheus.stop(grace=0)


def test_the_webhook_ends_cleanly_on_the_kubelets_signal_and_neither_server_has_crashed(platform):
    assert platform.pods[1].terminate() == 0
    assert [pod.name for pod in platform.pods if "Traceback" in pod.log.read_text()] == []
