"""Argo CD's controller and repo server, given the Application of install.md. test_argo_cd.py runs this."""

import os
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from gitops.localcluster.processes import Process, clean_environment
from tests.install.argo_cd import programs
from tests.install.helm import NAMESPACE
from tests.install.node import running_cluster
from tests.support.manual import Shell, sample
from tests.support.planes import add_kinds
from tests.support.repos import ROOT, GitRepo, dump, team
from tests.support.waiting import eventually


def prepare(cluster):
    add_kinds(cluster.plane, "argoproj.io/v1alpha1", "Application", "AppProject")
    cluster.kubectl("create", "namespace", "argocd")
    ours = {"namespace": "argocd", "labels": {"app.kubernetes.io/part-of": "argocd"}}
    cluster.api.create("configmaps", {"metadata": ours | {"name": "argocd-cm"}})
    secret = {"metadata": ours | {"name": "argocd-secret"}, "stringData": {"server.secretkey": "made-up"}}
    cluster.api.create("secrets", secret)
    anything = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    project = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "spec": anything}
    in_argo_cd(cluster, "apply", "--filename=-", stdin=dump(project | {"metadata": {"name": "default"}}))


def in_argo_cd(cluster, *arguments, stdin=None):
    return cluster.kubectl("--namespace=argocd", *arguments, stdin=stdin)


@pytest.fixture
def argo_cd(cluster, tmp_path):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    prepare(cluster)
    env = clean_environment(
        HOME=str(tmp_path),
        TMPDIR=str(tmp_path),
        PATH=f"{programs()}:{os.environ['PATH']}",
        KUBECONFIG=str(cluster.plane.kubeconfig),
        ARGOCD_FAKE_IN_CLUSTER="true",
        ARGOCD_GPG_ENABLED="false",
    )
    parts = {
        "argocd-repo-server": ["--disable-tls", "--loglevel=warn"],
        "argocd-application-controller": [
            *("--namespace=argocd", "--repo-server=127.0.0.1:8081", "--repo-server-plaintext"),
            "--persist-resource-health",
        ],
    }
    # Argo CD waits for the status of our PodDisruptionBudgets.
    manager = [cluster.plane.binaries / "kube-controller-manager", f"--kubeconfig={cluster.plane.kubeconfig}"]
    manager += ["--controllers=disruption", "--leader-elect=false", "--secure-port=0"]
    running = [
        Process("budgets", manager, tmp_path, env),
        Process("redis", [programs() / "redis-server", "--save", ""], tmp_path, env),
    ]
    for name, flags in parts.items():
        command = [programs() / "argocd", "--redis=127.0.0.1:6379", *flags]
        running.append(Process(name, command, tmp_path, env | {"ARGOCD_BINARY_NAME": name}))
    yield
    for process in running:
        process.stop(grace=0)
        print(process.log_tail())


@pytest.fixture
def cluster(tmp_path):
    with running_cluster(tmp_path) as cluster:
        yield cluster


def test_it(cluster, argo_cd, tmp_path):
    def status():
        return cluster.get("application", "varroa-gitops", "--namespace=argocd").get("status", {})

    def becomes(health):
        def shows():
            now = status()
            assert [now.get(part, {}).get("status") for part in ("sync", "health")] == ["Synced", health], now
            return True

        eventually(shows, seconds=60)

    def change_the_config_repo(**spec):
        cluster.api.patch("configrepos", "default", {"spec": spec})

    shutil.copytree(ROOT / "manifests", tmp_path / "copy/manifests")
    GitRepo(tmp_path / "copy").commit()
    shell = Shell(tmp_path / "copy", tmp_path, cluster.plane.binaries / "kubectl")
    shell.env["KUBECONFIG"] = str(cluster.plane.kubeconfig)
    shell.run(sample("install.md", "kubectl patch").text)
    application = (
        sample("install.md", "apiVersion: argoproj")
        .text.replace("https://git.example.com/platform/varroa-gitops.git", (tmp_path / "copy").as_uri())
        .replace("https://git.example.com/platform/my-config.git", "file:///tmp/my-config")
        .replace("varroa-system", NAMESPACE)
    )
    in_argo_cd(cluster, "apply", "--filename=-", stdin=application)

    # The ConfigRepo waits for the pods.
    waiting = "waiting for healthy state of apps/Deployment"
    eventually(lambda: waiting in status().get("operationState", {}).get("message", ""), seconds=60)
    [container] = cluster.get("deployment", "varroa-controller")["spec"]["template"]["spec"]["containers"]
    image = yaml.safe_load(application)["spec"]["source"]["helm"]["valuesObject"]["image"]
    assert container["image"] == f"{image['repository']}:{image['tag']}"
    assert cluster.api.list("configrepos") == []
    installed = SimpleNamespace(prefix=Path(os.environ["INSTALLED_PREFIX"]))
    controller = cluster.start("varroa-controller", installed)
    GitRepo(controller.folders["/tmp"] / "my-config").commit({"payments.yaml": team("payments")})
    cluster.start("varroa-webhook", installed)
    becomes("Healthy")
    payments = cluster.api.get("teams", "payments")["metadata"]["uid"]

    # A pause is no drift.
    change_the_config_repo(suspend=True)
    becomes("Suspended")
    change_the_config_repo(suspend=False)
    becomes("Healthy")

    # Self-healing undoes the emergency bypass, and the webhook is trusted again.
    shell.run(sample("admission.md", "kubectl delete").text)
    bad = team("search", namespaces=[])

    def refusal():
        return cluster.plane.kubectl("apply", "--dry-run=server", "--filename=-", stdin=bad).stderr

    eventually(lambda: '"validate.varroa.dev" denied the request' in refusal(), seconds=60)
    becomes("Healthy")

    cascade = '--patch={"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}'
    in_argo_cd(cluster, "patch", "application", "varroa-gitops", "--type=merge", cascade)
    in_argo_cd(cluster, "delete", "application", "varroa-gitops", "--timeout=120s")
    assert cluster.kubectl("get", "deployments", "--output=name") == ""
    assert cluster.api.get("configrepos", "default")
    assert cluster.api.get("teams", "payments")["metadata"]["uid"] == payments
