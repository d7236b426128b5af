"""Running git, with a deadline that also ends its helpers."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from git import Git, GitCommandNotFound

from gitops.source.errors import SourceError

DEFAULT_TIMEOUT = 60.0


class CommandFailed(SourceError):
    pass


class GitCommands:
    def __init__(
        self, folder: Path, env: Mapping[str, str] | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self._folder, self._env, self._timeout = folder, {"GIT_TERMINAL_PROMPT": "0", **(env or {})}, timeout
        self._process: Any = None
        self._closed = False

    def run(
        self,
        *arguments: str,
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
    ) -> bytes:
        """`config` goes through the environment, which other users cannot read as they can a command line."""
        settings = {"GIT_CONFIG_COUNT": str(len(config))} if config else {}
        for index, (key, value) in enumerate((config or {}).items()):
            settings |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        # A session of its own lets a timeout end git's helpers too, and keeps ssh from prompting.
        try:
            handle: Any = Git().execute(
                ["git", "-C", str(self._folder), *arguments],
                env={**self._env, **settings, **(env or {})},
                istream=subprocess.PIPE,
                as_process=True,
                start_new_session=True,
            )
        except GitCommandNotFound:
            raise SourceError("git is not installed, or is not on the PATH") from None
        with handle.proc as process:
            self._process = process
            try:
                if self._closed:
                    self._kill()
                output, complaint = process.communicate(stdin.encode(), timeout=self._timeout)
            except subprocess.TimeoutExpired:
                self._kill()
                raise SourceError(f"git {arguments[0]} did not finish in {self._timeout:g} seconds") from None
            finally:
                self._process = None
        if process.returncode:
            raise CommandFailed(f"git {arguments[0]} failed: {_gist(complaint.decode(errors='replace'))}")
        return bytes(output)

    def resolve(self, name: str, type_: str) -> str | None:
        """The id of the object that has this name and type. It goes by stdin, so it cannot be an option."""
        found = self.run("cat-file", "--batch-check", stdin=f"{name}\n").decode().split()
        return found[0] if len(found) == 3 and found[1] == type_ else None

    def close(self) -> None:
        """Ends the command that is running, and every later one, from any thread."""
        self._closed = True
        self._kill()

    def _kill(self) -> None:
        if process := self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _gist(complaint: str) -> str:
    """What git said up to its first fatal line, which is the one that tells why. Advice follows it."""
    before, fatal, after = complaint.partition("fatal: ")
    lines = [*before.splitlines(), after.partition("\n")[0] if fatal else ""]
    return "; ".join([line.strip() for line in lines if line.strip()][-3:])
