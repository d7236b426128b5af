"""Running git, with a deadline that also ends its helpers."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from git import Git, GitCommandNotFound

from gitops.source.errors import SourceError

DEFAULT_TIMEOUT = 60.0
# A download that keeps moving may take this many times the timeout.
_DOWNLOAD_TIMEOUTS = 30
_MOST_CHATTER = 16 * 2**20
_PROGRESS = re.compile(r"(remote: )?(Total \d|[A-Z][a-z]+ (objects|deltas): +\d)")

# Git lets these variables override a setting. They are taken away from a command that is given the setting.
_OVERRIDES = {
    "http.sslCAInfo": ("GIT_SSL_CAINFO", "GIT_SSL_NO_VERIFY"),
    "core.sshCommand": ("GIT_SSH_COMMAND", "GIT_SSH_VARIANT"),
    # In a hook, these name parts of the user's own repository.
    "GIT_DIR": ("GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE"),
}

_ALWAYS = {
    "GIT_TERMINAL_PROMPT": "0",
    # If the user has set one, git may refuse a path such as `:/`, or find nothing there.
    **{f"GIT_{manner}_PATHSPECS": "0" for manner in ("LITERAL", "GLOB", "NOGLOB", "ICASE")},
}


class CommandFailed(SourceError):
    pass


class GitCommands:
    def __init__(
        self, folder: Path, env: Mapping[str, str] | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self._folder, self._env, self._timeout = folder, {**_ALWAYS, **(env or {})}, timeout
        self._process: Any = None
        self._closed = False

    def run(
        self,
        *arguments: str,
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        downloaded: Callable[[], int] | None = None,
    ) -> bytes:
        """`config` goes through the environment, which other users cannot read as they can a command line.

        `downloaded` says how many bytes have arrived, and may raise to end the command. With it, the timeout
        starts again whenever there are more, or git reports progress.
        """
        given = [*(config or {}), *self._env]
        unset = [f"-u{name}" for key in given for name in _OVERRIDES.get(key, ()) if name in os.environ]
        settings = {"GIT_CONFIG_COUNT": str(len(config))} if config else {}
        for index, (key, value) in enumerate((config or {}).items()):
            settings |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        # A session of its own lets a timeout end git's helpers too, and keeps ssh from prompting.
        try:
            handle: Any = Git().execute(
                [*(["env", *unset] if unset else []), "git", "-C", str(self._folder), *arguments],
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
                output, complaint = self._wait(process, arguments[0], stdin.encode(), downloaded)
            except BaseException:
                self._kill()
                raise
            finally:
                self._process = None
        if process.returncode:
            raise CommandFailed(f"git {arguments[0]} failed: {_gist(complaint.decode(errors='replace'))}")
        return bytes(output)

    def _wait(
        self, process: Any, verb: str, stdin: bytes, downloaded: Callable[[], int] | None
    ) -> tuple[bytes, bytes]:
        started = moved = time.monotonic()
        step, seen = min(self._timeout / 4, 0.5) if downloaded else self._timeout, None
        while True:
            try:
                output, complaint = process.communicate(stdin or None, timeout=step)
                return output, complaint
            except subprocess.TimeoutExpired as waiting:
                now, chatter = time.monotonic(), len(waiting.stderr or b"")
            if not downloaded or now - started > self._timeout * _DOWNLOAD_TIMEOUTS:
                allowed = self._timeout * (_DOWNLOAD_TIMEOUTS if downloaded else 1)
                raise SourceError(f"git {verb} did not finish in {allowed:g} seconds")
            if chatter > _MOST_CHATTER:
                raise SourceError(f"git {verb} was stopped, since the server sends messages without end")
            if (progress := (downloaded(), chatter)) != seen:
                seen, moved = progress, now
            elif now - moved > self._timeout:
                raise SourceError(f"git {verb} received nothing for {self._timeout:g} seconds")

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
    return "; ".join([line.strip() for line in lines if line.strip() and not _PROGRESS.match(line)][-3:])
