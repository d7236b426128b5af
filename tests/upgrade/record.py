"""Records what a commit stores in a cluster and what its commands accept and print, for the upgrade tests.

    python -m tests.upgrade.record COMMIT

It unpacks the commit, copies this package into it and runs there, so `gitops` and `tests.support` are
that commit's. The result is the folder of that name beside this file.
"""

import base64
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

import gitops.cli.main
import webhook.main
from gitops.localcluster.binaries import control_plane_binaries
from gitops.localcluster.control_plane import ControlPlane
from gitops.localcluster.installation import Installation
from tests.support.api import key_of
from tests.support.forges import GitHubDouble
from tests.support.platform import GENERATED, OURS, Platform
from tests.support.repos import ROOT, GitRepo
from tests.upgrade import scenario
from tests.upgrade.recording import FORGE_URL, NO_TOKEN, REPO_URL, json_keys, parameters

# Owners come before what they own, or the garbage collector would delete that as it is restored.
SELECTIONS = [
    ("namespaces", OURS),
    *((kind, "") for kind in ("platformsettings", "cells", "composedbundles", "teams", "varroarolebindings")),
    *((kind, "") for kind in ("environmenttemplates", "environments", "sharedclouds", "configrepos")),
    *((kind, OURS) for kind in GENERATED),
    ("secrets", "varroa.dev/tenant-credential"),
    ("configmaps", "varroa.dev/claim"),
    ("leases", ""),
    ("pods", ""),
]


def record_in_a_copy_of(commit):
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=scratch, check=True)
        shutil.copytree(here, Path(scratch, "tests", here.name), dirs_exist_ok=True)
        command = [sys.executable, "-m", "tests.upgrade.record", "--into", here.absolute() / commit]
        subprocess.run(command, cwd=scratch, env=os.environ | {"PYTHONPATH": scratch}, check=True)


def record(into):
    assert Path(gitops.__file__).is_relative_to(ROOT), "another copy of the product is being imported"
    with (
        tempfile.TemporaryDirectory() as scratch,
        ControlPlane(control_plane_binaries(), Path(scratch)) as plane,
        Installation(plane) as product,
        contextlib.closing(GitHubDouble()) as forge,
    ):
        platform = Platform(product)
        platform.start_webhook()
        platform.start_controller()
        platform.repo = GitRepo(Path(scratch, "repo"))
        scenario.play(platform, forge)
        outputs = {
            "offline": outputs_of(platform, scenario.OFFLINE_COMMANDS),
            "cluster": outputs_of(platform, scenario.CLUSTER_COMMANDS),
        }
        platform.controller.stop()
        text = "".join(json.dumps(obj, separators=(",", ":")) + "\n" for obj in stored_in(platform.api))
        text = text.replace(str(platform.repo.folder), REPO_URL).replace(forge.url, FORGE_URL)
        assert scratch not in text

    accepted = parameters(typer.main.get_command(gitops.cli.main.app), "varroa-gitops")
    accepted |= parameters(typer.main.get_command(webhook.main.app), "varroa-webhook")
    into.mkdir(exist_ok=True)
    (into / "cluster.jsonl").write_text(text)
    for name, value in {"commits": scenario.COMMITS, "parameters": accepted, "outputs": outputs}.items():
        (into / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


def outputs_of(platform, commands):
    found = {}
    for command in commands:
        result = platform.product.run(*command.replace("DIR", str(platform.repo.folder)).split())
        assert result.stdout, f"{command}: {result.stderr}"
        keys = json_keys(json.loads(result.stdout))
        # A path with its type says all that the bare path does.
        keys -= {key.rpartition(" ")[0] for key in keys}
        found[command] = {"exit": result.returncode, "keys": sorted(keys)}
    return found


def stored_in(api):
    for kind, selector in SELECTIONS:
        for listed in api.list(kind, selector=selector):
            if not key_of(listed).startswith("kube-"):
                # Only an object that is read alone says what kind it is.
                obj = api.get(kind, key_of(listed))
                del obj["metadata"]["resourceVersion"]
                yield without_tokens(obj) if kind == "secrets" else obj


def without_tokens(secret):
    def cleaned(value):
        text = re.sub(r"eyJ[\w-]+\.[\w-]+\.[\w-]+", NO_TOKEN, base64.b64decode(value).decode())
        return base64.b64encode(text.encode()).decode()

    return secret | {"data": {key: cleaned(value) for key, value in secret["data"].items()}}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--into", folder]:
            record(Path(folder))
        case [revision]:
            record_in_a_copy_of(revision)
        case _:
            sys.exit(__doc__)
