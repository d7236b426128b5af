"""The manual's commands that need a cluster, on the repo that `init` writes."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, nullcontext
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from gitops.features.cells.values import CHART_VERSION
from gitops.localcluster.binaries import conda_programs
from gitops.model import names
from tests.cli.test_docs import FOLDERS, OVERLAYS, STARTER
from tests.cli.test_help import leaves
from tests.support.api import key_of
from tests.support.builds import Agent
from tests.support.external_secrets import secret_of
from tests.support.manual import Shell, in_a_sentence, sample, samples, script_of
from tests.support.programs import provide
from tests.support.receivers import Webhooks
from tests.support.repos import ROOT, dump, jenkins, jenkins_url, settings, team, write_files
from tests.support.waiting import eventually

REPO = STARTER | {
    "cells/lts-1.yaml": re.sub(rb"http://\S+", jenkins_url().encode(), STARTER["cells/lts-1.yaml"]),
}

# What the manual's reader has at hand.
FILES = {
    **dict.fromkeys(("token", "webhookSecret", "client-secret.txt", "app.pem"), "made-up"),
    "config.json": "{}",
}

# No sample may reach another machine, or wait for a pod: this cluster has no kubelet.
IN_PLACE_OF = {
    r"(?<= connect )https://\S+": "{repo}",
    r"https://staging\.example\.com:6443": "{server}",
    r"40\.934670f4a9b8": "{version}",
    r"(?m)^(varroa-gitops install --image \S+)": r"\1 --webhook-url https://127.0.0.1:{webhook_port}",
    # tests/install/test_helm.py installs and adopts with the same options.
    r"(?m)^(helm .*)": r"\1 --dry-run=client",
}

EMPTY_CHART = {"apiVersion": "v2", "name": "jenkins", "version": CHART_VERSION}

SCENES = {}


def scene(page, *starts):
    """Sets up what these samples take for granted, and afterwards checks or undoes what they did."""

    def register(function):
        SCENES.update({(page, start): contextmanager(function) for start in starts})
        return function

    return register


@contextmanager
def committed(platform, files):
    platform.push(files)
    try:
        yield
    finally:
        platform.push({path: REPO.get(path) for path in files})


@pytest.fixture(scope="module")
def synced(running_platform, tmp_path_factory):
    platform = running_platform
    platform.begin(tmp_path_factory.mktemp("manual") / "config-repo")
    write_files(platform.repo.folder, {".git/info/exclude": "\n".join(FILES)}, FILES)
    platform.push(REPO)

    def made_by_people():
        return {
            (kind, key_of(obj))
            for kind in ("secrets", "configmaps", "clusterroles", "clusterrolebindings")
            for obj in platform.api.list(kind)
            if any(each["manager"].startswith("kubectl") for each in obj["metadata"].get("managedFields", []))
        }

    before = made_by_people()
    yield platform
    for kind, key in made_by_people() - before:
        platform.api.delete(kind, key)


@pytest.fixture
def shell(synced, tmp_path):
    config = synced.plane.kubeconfig.read_text()
    contexts = {"config": "local", "staging": "staging", "prod": "production"}
    write_files(
        tmp_path / ".kube", {file: config.replace('"local"', f'"{name}"') for file, name in contexts.items()}
    )
    helm = conda_programs("helm-4", ["kubernetes-helm 4.*"]) / "helm"
    programs = synced.plane.binaries / "kubectl", helm
    kubeconfigs = ":".join(str(tmp_path / ".kube" / file) for file in contexts)
    yield Shell(synced.repo.folder, tmp_path, *programs, KUBECONFIG=kubeconfigs, KUBERC="off")
    synced.repo.git("clean", "-fd")


@scene("admission.md", "$ kubectl apply")
def a_bad_team(platform, shell):
    write_files(
        shell.folder, {"team.yaml": team("shop", roleRef="veiwer", pipelines={"agentNamespace": "team-shop"})}
    )
    yield


@scene("admission.md", "kubectl delete")
def the_bypass(platform, shell):
    def is_refused():
        bad = yaml.safe_load(team("a", namespaces=[]))
        return platform.api.call("POST", "teams", "", bad, "?dryRun=All")[0] == 400

    try:
        yield
        eventually(lambda: not is_refused())
    finally:
        platform.product.install()
        eventually(is_refused)


@scene("cell-setup.md", "helm upgrade")
def the_jenkins_chart(platform, shell):
    """In a chart repository on loopback. Without JENKINS_CHART it is a chart of that name with no template."""
    files = FOLDERS["cell-setup.md", "varroa-gitops cell values"] | {"empty/Chart.yaml": dump(EMPTY_CHART)}
    shell.folder = write_files(shell.folder / "cell", files)
    shell.run(sample("cell-setup.md", "varroa-gitops cell values").text)
    shell.run(f"helm package {os.environ.get('JENKINS_CHART', 'empty')} -d charts\nhelm repo index charts")
    handler = partial(SimpleHTTPRequestHandler, directory=shell.folder / "charts")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            shell.run(f"helm repo add jenkins http://127.0.0.1:{server.server_port}")
            yield
        finally:
            server.shutdown()


@scene("commands.md", "$ varroa-gitops diff")
def a_commit_that_is_not_applied(platform, shell):
    def files(version):
        go = {"name": "go", "containers": [{"name": "main", "image": f"golang:{version}"}]}
        return {"bundles/payments/jenkins.yaml": jenkins([go])}

    with committed(platform, files("1.24")):
        platform.cli("pause", "--reason", "the manual")
        platform.repo.commit(files("1.25"))
        try:
            yield
        finally:
            platform.cli("resume")


@scene("dashboard.md", "kubectl -n varroa-system set env")
def the_controllers_deployment(platform, shell):
    printed = yaml.load_all(platform.cli("install", "--print").stdout, yaml.CSafeLoader)
    [deployment] = [
        obj
        for obj in printed
        if (obj["kind"], obj["metadata"]["name"]) == ("Deployment", "varroa-controller")
    ]
    platform.apply(dump(deployment))
    try:
        yield
        listed = platform.kubectl(
            "set", "env", "--list", "deployment/varroa-controller", "-n", "varroa-system"
        )
        variables = set(re.findall(r"(?m)^(VARROA_\w+)=", listed.stdout))
        assert (
            {"VARROA_OIDC_CLIENT_ID"}
            <= variables
            <= {each.envvar for each in dict(leaves())["controller"].params}
        )
    finally:
        platform.kubectl("delete", "--filename=-", stdin=dump(deployment))


@scene("operations.md", "$ varroa-gitops doctor")
@scene("delivery.md", "kubectl -n varroa-system create secret")
def no_controller(platform, shell):
    """So that nothing calls the forge that a sample names."""
    platform.controller.stop()
    platform.connect("https://127.0.0.1:1/acme/config.git")
    try:
        yield
    finally:
        platform.connect(forge=None, secretRef=None)


@scene("environments.md", "varroa-gitops env start")
def an_app(platform, shell):
    write_files(shell.folder, {"app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"})
    yield
    assert [each["spec"]["state"] for each in platform.api.list("environments")] == ["stopped"]


@scene("install.md", "helm ", "kubectl patch")
def a_clone_of_this_repository(platform, shell):
    (shell.folder / "manifests").symlink_to(ROOT / "manifests")
    write_files(shell.folder, {"values.yaml": sample("install.md", "# values.yaml").text})
    platform.api.call("POST", "namespaces", "", {"metadata": {"name": "argocd"}})
    platform.api.call("POST", "configmaps", "argocd/", {"metadata": {"name": "argocd-cm"}})
    yield


@scene("no-agent.md", "$ varroa-gitops explain")
def a_missing_volume(platform, shell):
    go = """
        - name: go
          label: go
          containers:
            - name: go
              image: golang:1.25
          volumes:
            - persistentVolumeClaim: {claimName: cache, mountPath: /cache}
    """
    with committed(platform, {"bundles/payments/jenkins.yaml": jenkins(go.rstrip())}):
        yield


@scene("notifications.md", "kubectl -n varroa-system create secret")
def an_address(platform, shell):
    write_files(shell.folder, {"slack-url.txt": "json://127.0.0.1:1/chat"})
    yield


@scene("notifications.md", "$ varroa-gitops notify")
def a_chat(platform, shell):
    with Webhooks() as chat:
        platform.put_secret("varroa-system/platform-chat", {"address": chat.address("ops")})
        with committed(platform, {"route.yaml": sample("notifications.md", "apiVersion").text}):
            yield
        platform.api.delete("secrets", "varroa-system/platform-chat")
        assert chat.titles("ops") == ["a test"]


@scene("operations.md", "varroa-gitops history")
def a_bad_commit(platform, shell):
    good = platform.images()
    with committed(platform, {"bundles/payments/variables.yaml": "go_version: bad"}):
        assert platform.images() != good
        yield
        kinds = [
            each["kind"] for each in json.loads(platform.cli("history", "--format=json").stdout)["journal"]
        ]
        assert "rollback" in kinds


@scene("overlays.md", "varroa-gitops check")
def two_overlays(platform, shell):
    staging = {"overlays/staging/overlay.yaml": sample("overlays.md", "# overlays/staging").text}
    with committed(platform, OVERLAYS | staging):
        yield
        assert platform.config_repo()["spec"]["overlay"] == "production"
        platform.connect(overlay=None)


@scene("policy.md", "kubectl -n varroa-system annotate")
def stored_slots(platform, shell):
    """The controller makes this ConfigMap only once a cell has asked for a slot."""
    platform.api.create(
        "configmaps", {"metadata": {"name": names.slots("payments"), "namespace": "varroa-system"}}
    )
    yield


@scene("troubleshooting.md", "$ varroa-gitops status payments\nTeam:        payments\nState:       Blocked")
def a_typo(platform, shell):
    text = REPO["teams/payments.yaml"].replace(b"  subjects:", b"  roleRef: developper\n  subjects:")
    with committed(platform, {"teams/payments.yaml": text}):
        yield


def test_every_scene_has_its_sample():
    assert [key for key in SCENES if not any(each.has_key(key) for each in samples("cluster"))] == []


def test_an_external_secret_becomes_a_credential_and_follows_its_store(synced):
    def refresh(key):
        store = {"ci/payments/github": {"id": "7", "key": key}}
        secret = secret_of(yaml.safe_load(sample("teams.md", "apiVersion: external-secrets").text), store)
        synced.apply(dump(secret), "--server-side")
        return secret

    def in_the_cell():
        found = synced.secrets()[1].get("github", {})
        return [found.get(key) for key in ("kind", "appID", "privateKey")]

    refresh("first")
    eventually(lambda: in_the_cell() == ["githubApp", "7", "first"])
    secret = refresh("rotated")
    eventually(lambda: in_the_cell() == ["githubApp", "7", "rotated"])
    synced.api.delete("secrets", key_of(secret))


def test_a_pipelines_step_fetches_a_template(synced, shell):
    agent, step = Agent(synced, "payments"), script_of(sample("pipelines.md", "sh "))
    step = step.replace("/var/run/secrets/kubernetes.io/serviceaccount/token", str(agent.token_file))
    step = step.replace("http://varroa-controller.varroa-system.svc", synced.controller.url)
    files = {
        "catalog/pipeline-templates/go.yaml": sample("pipelines.md", "- name: go-service").text,
        "settings.yaml": settings(pipelineTemplates=["go"]),
    }
    provide("curl", "curl")
    with committed(synced, files):
        subprocess.run(["sh", "-ec", step], cwd=shell.folder, check=True)
    assert (shell.folder / "template.groovy").read_text() == "sh 'go test ./...'\n"


def test_a_pipelines_step_runs_a_command_under_a_lock(synced, shell):
    agent, step = Agent(synced, "payments"), script_of(sample("policy.md", "sh "))
    (write_files(shell.folder, {"deploy.sh": "#!/bin/sh\necho deployed"}) / "deploy.sh").chmod(0o755)
    env = shell.env | agent.env | {"PATH": f"{Path(sys.executable).parent}:{shell.env['PATH']}"}
    provide("curl", "curl")
    shutil.copy(ROOT / "docs/gate.sh", shell.folder)
    env["PATH"] += f":{Path(shutil.which('curl')).parent}"
    for script in (step, in_a_sentence("sh gate.sh deploy/prod payments/staging-db --")):
        assert subprocess.check_output(["sh", "-ec", script], cwd=shell.folder, env=env) == b"deployed\n"


@pytest.mark.parametrize(
    ("page", "start"),
    [("dashboard.md", "kubectl -n varroa-system port"), ("jenkins.md", "kubectl --namespace")],
)
def test_a_port_forward_finds_its_service_and_port_and_lacks_only_a_running_pod(page, start, synced, shell):
    """This cluster has no kubelet. The cell's Service is as the Jenkins chart makes it."""
    printed = yaml.load_all(synced.cli("install", "--print").stdout, yaml.CSafeLoader)
    ours = next(
        obj for obj in printed if (obj["kind"], obj["metadata"]["name"]) == ("Service", "varroa-controller")
    )
    cells = {
        "metadata": {"name": "lts-1", "namespace": "jenkins"},
        "spec": {"selector": {"app": "lts-1"}, "ports": [{"port": 8080}]},
    }
    service = ours if page == "dashboard.md" else ours | cells
    container = {"name": "main", "image": "none", "ports": [{"name": "http", "containerPort": 8080}]}
    locked_down = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": service["metadata"] | {"labels": service["spec"]["selector"]},
        "spec": {"containers": [container | {"securityContext": locked_down}]},
    }
    synced.apply(objects := dump(service, pod))
    try:
        command = sample(page, start).text.splitlines()[0].removesuffix(" &")
        shell.run(f"$ {command}\nunable to forward port because pod is not running\n")
    finally:
        synced.kubectl("delete", "--filename=-", stdin=objects)


def stops_the_controller(example):
    return getattr(example.entry_in(SCENES), "__wrapped__", None) is no_controller


@pytest.mark.parametrize("example", sorted(samples("cluster"), key=stops_the_controller), ids=str)
def test_a_command_does_what_is_shown(example, synced, shell):
    prepare = example.entry_in(SCENES)
    with prepare(synced, shell) if prepare else nullcontext():
        commit = "HEAD^" if "varroa-gitops pin" in example.text else "HEAD"
        facts = {
            "repo": synced.config_repo()["spec"]["url"],
            "server": synced.plane.url,
            "version": f"{synced.repo.git('rev-list', '--count', commit)}.{synced.repo.git('rev-parse', commit)[:12]}",
            "webhook_port": synced.product.webhook_port,
        }
        text = example.text
        for pattern, replacement in IN_PLACE_OF.items():
            text = re.sub(pattern, replacement.format(**facts), text)
        # Other tests of this control plane leave Secrets of these names.
        for name in re.findall(r"-n varroa-system create secret generic (\S+)", text):
            shell.run(f"kubectl -n varroa-system delete secret {name} --ignore-not-found")
        shell.run(text)
