"""The product on a local control plane, each server as its own service account from `manifests/`."""

import secrets
import subprocess
import sys
from pathlib import Path
from typing import Self

from gitops.localcluster.control_plane import ControlPlane
from gitops.localcluster.processes import DidNotStart, Process, answers, clean_environment, free_port
from gitops.model import names

_TOKEN_LIFE = "720h"


class Server(Process):
    url: str

    def wait_until_ready(self) -> Self:
        self.wait_until(lambda: answers(f"{self.url}/readyz"))
        return self


class Installation:
    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.webhook_port = free_port()
        self.kubeconfigs: dict[str, Path] = {}
        self._servers: list[Server] = []

    def __enter__(self) -> Self:
        self.install()
        for role in ("controller", "webhook"):
            token = _output(
                self.plane.kubectl(
                    "-n", names.HOME_NAMESPACE, "create", "token", f"varroa-{role}", "--duration", _TOKEN_LIFE
                )
            )
            self.kubeconfigs[role] = self.plane.write_kubeconfig(role, token.strip())
        return self

    def __exit__(self, *error: object) -> None:
        while self._servers:
            self._servers.pop().stop()

    def install(self) -> None:
        _output(self.run("install", "--webhook-url", f"https://127.0.0.1:{self.webhook_port}"))

    def run(self, *arguments: str | Path, capture: bool = True) -> subprocess.CompletedProcess[str]:
        """A `varroa-gitops` command, as the administrator."""
        env = clean_environment(KUBECONFIG=str(self.plane.kubeconfig))
        command = [sys.executable, "-m", "gitops", *arguments]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, env=env, capture_output=capture, encoding="utf-8", check=False
        )

    def viewer_token(self) -> str:
        """Of a new account that may read our kinds, and do nothing else."""
        name = f"viewer-{secrets.token_hex(3)}"
        _output(self.plane.kubectl("create", "serviceaccount", name))
        _output(
            self.plane.kubectl(
                "create",
                "clusterrolebinding",
                name,
                "--clusterrole=varroa-viewer",
                f"--serviceaccount=default:{name}",
            )
        )
        return _output(self.plane.kubectl("create", "token", name, "--duration", _TOKEN_LIFE)).strip()

    def start_controller(
        self, *flags: str, name: str = "controller", port: int | None = None, **env: str
    ) -> Server:
        return self._start(
            name, ["gitops", "controller", *flags], "controller", "http", port or free_port(), env
        )

    def start_webhook(self, *flags: str, name: str = "webhook", port: int | None = None) -> Server:
        return self._start(name, ["webhook", *flags], "webhook", "https", port or self.webhook_port, {})

    def _start(
        self, name: str, arguments: list[str], role: str, scheme: str, port: int, env: dict[str, str]
    ) -> Server:
        # What a killed server leaves in its temporary folder then goes with the control plane's.
        defaults = {"KUBECONFIG": str(self.kubeconfigs[role]), "TMPDIR": str(self.plane.folder)}
        server = self._spawn(
            name, [*arguments, "--listen", f"127.0.0.1:{port}"], clean_environment(**(defaults | env))
        )
        server.url = f"{scheme}://127.0.0.1:{port}"
        self._servers.append(server)
        return server

    def _spawn(self, name: str, arguments: list[str], env: dict[str, str]) -> Server:
        return Server(name, [sys.executable, "-m", *arguments], self.plane.folder, env)


def _output(result: subprocess.CompletedProcess[str]) -> str:
    if result.returncode:
        raise DidNotStart(result.stderr.strip())
    return result.stdout
