"""The guided tour that `make demo` gives."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from gitops import data
from gitops.localcluster.binaries import OVERRIDE, PROGRAMS, Unavailable, control_plane_binaries
from gitops.localcluster.control_plane import ControlPlane
from gitops.localcluster.installation import Installation, Server
from gitops.localcluster.processes import DidNotStart, clean_environment

_BAD_TEAM = """\
apiVersion: varroa.dev/v1alpha1
kind: Team
metadata: {name: checkout}
spec:
  namespaces: [team-checkout, team-payments]
  roleRef: developper
  pipelines: {agentNamespace: team-chekout, cronGrace: 2h}
"""
_EDIT = '{"spec": {"pipelines": {"cronGrace": "10m"}}}'


def run_demo(*, once: bool, own_repo: Path | None) -> int:
    """The exit code."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt)
    try:
        with tempfile.TemporaryDirectory(prefix="varroa-demo-") as scratch:
            repo = own_repo or _scratch_repo(Path(scratch, "config-repo"))
            _heading("Checking the config repo, offline", "varroa-gitops check")
            _offline("check", repo)
            try:
                binaries = control_plane_binaries()
            except Unavailable as error:
                if own_repo:
                    raise DidNotStart(f"there is no control plane: {error}") from None
                return _without_cluster(repo, error)
            _heading("Starting etcd, kube-apiserver, the webhook and the controller on loopback")
            member = secrets.token_urlsafe()
            users = [] if own_repo else [f"{member},payments-member,3,payments-developers"]
            with ControlPlane(binaries, Path(scratch), users=users) as plane, Installation(plane) as product:
                servers = [product.start_webhook(), product.start_controller()]
                for server in servers:
                    server.wait_until_ready()
                is_synced = _sync(product, repo)
                if own_repo and once:
                    return int(not is_synced)
                if not own_repo and not (_tour(product) and is_synced):
                    raise DidNotStart(
                        f"the demo did not go as it should. The controller's log ends:\n{servers[1].log_tail()}"
                    )
                if not once:
                    _heading("The dashboard. This link logs in as an administrator, who sees every Team:")
                    print(f"{servers[1].url}/login#token={product.viewer_token()}")
                    if users:
                        _heading("This one logs in as a member of payments. Open it in a private window:")
                        print(f"{servers[1].url}/login#token={member}")
                    _hand_over(plane, None if own_repo else repo, servers)
    except KeyboardInterrupt:
        print("\nStopped. No process or file is left.")
    except DidNotStart as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


def _interrupt(number: int, frame: object) -> None:
    # A second Ctrl-C must not cut the clean-up short.
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def _sync(product: Installation, repo: Path) -> bool:
    _heading("Syncing it", f"varroa-gitops connect {repo} --interval 1s", "varroa-gitops status --wait")
    product.run("connect", repo, "--interval", "1s")
    is_synced = product.run("status", "--wait", "--timeout", "2m", capture=False).returncode == 0
    print(
        "\nNo Jenkins is attached to this demo. The cells' files are in the cluster, so they are Ready,\n"
        "but nothing runs them, so no Cell or Team is Loaded. docs/cell-setup.md says how to attach one.",
        flush=True,
    )
    return is_synced


def _tour(product: Installation) -> bool:
    _heading("The Teams", "kubectl get teams")
    _show(product.plane.kubectl("get", "teams"))
    _heading("A bad Team is refused, with every fault at once", "kubectl create -f checkout.yaml")
    refused = _show(product.plane.kubectl("create", "-f", "-", stdin=_BAD_TEAM)).returncode != 0
    _heading(
        "A Team whose bundle has a skipped template gets a warning",
        f"kubectl patch team payments --dry-run=server --type merge -p '{_EDIT}'",
    )
    warned = _show(
        product.plane.kubectl("patch", "team", "payments", "--dry-run=server", "--type=merge", "-p", _EDIT)
    )
    return refused and "PodTemplateSkipped" in warned.stderr


def _hand_over(plane: ControlPlane, sample: Path | None, servers: list[Server]) -> None:
    steps = [
        f"export KUBECONFIG={plane.kubeconfig}",
        f"export PATH={plane.binaries}:{Path(sys.executable).parent}:$PATH",
    ]
    if sample:
        _heading("Your turn. In another terminal, mend that template and watch the warning go:")
        steps += [f"cd {sample}", "sed -i.bak 's/${HOME}/$HOME/' bundles/payments/jenkins.yaml"]
        steps += ["git commit -am 'Mend the lint template'", "varroa-gitops sync --wait"]
    else:
        _heading("Your turn. To reach it from another terminal:")
    print(*(f"  {step}" for step in steps), sep="\n")
    print(f"\nLogs are in {plane.folder}. Ctrl-C stops everything and removes it.", flush=True)
    while all(server.is_running for server in servers):
        time.sleep(1)
    stopped = next(server for server in servers if not server.is_running)
    raise DidNotStart(f"the {stopped.name} has stopped. Its log ends:\n{stopped.log_tail()}")


def _without_cluster(repo: Path, error: Unavailable) -> int:
    _heading("What one tenant's Jenkins would get", "varroa-gitops render --team payments --jcasc")
    _offline("render", repo, "--team", "payments", "--jcasc")
    print(
        f"\nThat was the offline half. The rest needs a control plane, and {error}.\n"
        f"Set {OVERRIDE} to a folder that holds {', '.join(PROGRAMS)}."
    )
    return 0


def _scratch_repo(repo: Path) -> Path:
    shutil.copytree(data.DEMO_REPO, repo)
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for command in (
        ["init", "--quiet", "--initial-branch=main"],
        ["config", "user.name", "varroa-gitops demo"],
        ["config", "user.email", "demo@example.com"],
        ["add", "."],
        ["commit", "--quiet", "--message=Add the first Teams"],
    ):
        subprocess.run(["git", *command], cwd=repo, env=env, check=True)
    return repo


def _offline(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "gitops", *arguments], env=clean_environment(), check=False)


def _heading(text: str, *commands: str) -> None:
    typer.secho(f"\n== {text}", bold=True)
    for command in commands:
        typer.secho(f"$ {command}", dim=True)


def _show(result: subprocess.CompletedProcess[str]) -> subprocess.CompletedProcess[str]:
    print(result.stderr + result.stdout, end="", flush=True)
    return result
