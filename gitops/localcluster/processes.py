"""Child processes that never outlive their parent."""

import atexit
import os
import socket
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from gitops.lifetimes import die_with_parent

_START_SECONDS = 60
_reservations = ExitStack()
atexit.register(_reservations.close)


class DidNotStart(Exception):
    pass


def free_port() -> int:
    """A port that stays bound, and not listened on, until this process ends.

    Linux lets a server listen on it all the same, and gives it to nobody else while that server is down.
    """
    reservation = _reservations.enter_context(socket.socket())
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    port: int = reservation.getsockname()[1]
    if sys.platform != "linux":
        reservation.close()
    return port


def clean_environment(**extra: str) -> dict[str, str]:
    """The user's own cluster is out of reach, and no proxy comes between us and loopback."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("KUBE", "ETCD_"))}
    exempt = ",".join(
        filter(None, ["127.0.0.1", "localhost", inherited.get("NO_PROXY") or inherited.get("no_proxy")])
    )
    return inherited | {"NO_PROXY": exempt, "no_proxy": exempt} | extra


def answers(url: str, headers: Mapping[str, str] | None = None) -> bool:
    """Whether a loopback server gives 200. Its certificate is its own, so it is not checked."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    try:
        with opener.open(urllib.request.Request(url, headers=dict(headers or {})), timeout=5):
            return True
    except urllib.error.HTTPError as error:
        error.close()
    except OSError:
        pass
    return False


class Process:
    def __init__(
        self, name: str, command: Sequence[str | Path], folder: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name, self.log = name, folder / f"{name}.log"
        with self.log.open("ab") as log:
            # In a session of its own, Ctrl-C reaches only the parent, which then stops things in order.
            self.popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env or clean_environment(),
                start_new_session=True,
                preexec_fn=die_with_parent,
            )

    @property
    def is_running(self) -> bool:
        return self.popen.poll() is None

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if not self.is_running or time.monotonic() > deadline:
                raise DidNotStart(f"{self.name} did not start. Its log ends:\n{self.log_tail()}")
            time.sleep(0.1)

    def log_tail(self, lines: int = 15) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:])

    def stop(self, grace: float = 15) -> int:
        """Its exit code. With no grace it is killed outright."""
        if grace:
            self.popen.terminate()
        try:
            return self.popen.wait(grace)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            return self.popen.wait()
