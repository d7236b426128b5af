"""Argo CD's one program, from conda-forge, and what it makes of our health checks."""

import re
import subprocess
import tempfile
from pathlib import Path

import yaml

from gitops.localcluster.binaries import conda_programs
from gitops.localcluster.processes import clean_environment
from tests.support.repos import ROOT, dump, write_files

CHECKS = yaml.safe_load((ROOT / "manifests/argocd/argocd-cm-patch.yaml").read_text())["data"]


def programs():
    """With the two that its servers need."""
    return conda_programs("argo-cd-3.4", ["argocd-cli 3.4.*", "redis-server 8.*", "kubernetes-helm 3.*"])


def health(obj):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": CHECKS}
    command = [programs() / "argocd", "admin", "settings", "resource-overrides", "health", "object.yaml"]
    with tempfile.TemporaryDirectory() as name:
        files = {"object.yaml": dump({"apiVersion": "varroa.dev/v1alpha1"} | obj), "cm.yaml": dump(settings)}
        folder, env = write_files(Path(name), files), clean_environment(HOME=name)
        printed = subprocess.check_output(
            [*command, "--argocd-cm-path=cm.yaml"], cwd=folder, env=env, text=True
        )
    return re.fullmatch(r"(?s)STATUS: (\w+)\nMESSAGE: (.*)\n", printed).groups()
