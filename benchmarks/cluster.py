"""A fresh control plane with the product installed, and ways to watch what it does."""

import json
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gitops.localcluster.binaries import control_plane_binaries
from gitops.localcluster.control_plane import ControlPlane
from gitops.localcluster.installation import Installation
from tests.support.api import Api
from tests.support.forges import TOKEN, GitLabDouble
from tests.support.repos import GitRepo

_HOOK_SECRET = "the-hook-secret"
_CONTROLLER = "system:serviceaccount:varroa-system:varroa-controller"
_AUDIT = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "resources": [{"group": "coordination.k8s.io"}]},
        {"level": "Metadata", "users": [_CONTROLLER], "verbs": ["create", "update", "patch", "delete"]},
    ],
}


def until(check: Callable[[], object], pause: float, seconds: float = 1200) -> None:
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError("the cluster never got there")
        time.sleep(pause)


class Cluster:
    def __init__(self, product: Installation, forge: GitLabDouble) -> None:
        self.product, self.plane, self.api, self._forge = product, product.plane, Api(product.plane), forge
        self.webhook = product.start_webhook().wait_until_ready()

    def start_controller(self) -> None:
        self.controller = self.product.start_controller().wait_until_ready()

    def connect(self, repo: GitRepo) -> None:
        """It polls once an hour, so only a push hook brings a later commit."""
        secret = {"token": TOKEN, "webhookSecret": _HOOK_SECRET}
        self.api.create(
            "secrets", {"metadata": {"name": "forge", "namespace": "varroa-system"}, "stringData": secret}
        )
        forge = {
            "kind": "gitlab",
            "apiURL": self._forge.url,
            "repository": "org/config",
            "secretRef": {"name": "forge"},
        }
        spec = {"url": str(repo.folder), "interval": "1h", "forge": forge}
        head = {"apiVersion": "varroa.dev/v1alpha1", "kind": "ConfigRepo", "metadata": {"name": "default"}}
        self.api.create("configrepos", head | {"spec": spec})

    def call_hook(self) -> None:
        request = urllib.request.Request(
            f"{self.controller.url}/hooks/push", b"{}", {"X-Gitlab-Token": _HOOK_SECRET}
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    def has_applied(self, commit: str) -> bool:
        return self.api.get("configrepos", "default")["status"].get("appliedRevision") == commit

    def writes(self) -> list[str]:
        """All that the controller has written, its Lease aside."""
        with (self.plane.folder / "audit.log").open() as log:
            return [json.loads(line)["requestURI"].partition("?")[0] for line in log if line.endswith("\n")]


@contextmanager
def fresh_cluster(folder: Path) -> Iterator[Cluster]:
    folder.mkdir()
    (folder / "audit.json").write_text(json.dumps(_AUDIT))
    flags = [f"--audit-policy-file={folder / 'audit.json'}", f"--audit-log-path={folder / 'audit.log'}"]
    with ExitStack() as stack:
        stack.callback((forge := GitLabDouble()).close)
        plane = stack.enter_context(ControlPlane(control_plane_binaries(), folder, flags))
        yield Cluster(stack.enter_context(Installation(plane)), forge)
