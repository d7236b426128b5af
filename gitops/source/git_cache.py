"""A bare clone that is never checked out. It is only a cache: when in doubt it is thrown away."""

import contextlib
import os
import posixpath
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from git import Git

from gitops.model import limits
from gitops.model.constraints import GIT_REF
from gitops.model.git_urls import parse_git_url
from gitops.model.snapshot import (
    SUBMODULE,
    SYMLINK,
    TOO_LARGE,
    Refused,
    Snapshot,
    is_data_file,
    may_hold_data,
)
from gitops.source.credentials import Credentials
from gitops.source.errors import SourceError, check_totals
from gitops.source.signers import Signers

DEFAULT_TIMEOUT = 60.0

_ANCESTORS = 50
_COMMIT_ID = re.compile(r"[0-9a-f]{7,40}")
_LINK_MODE, _SUBMODULE_MODE = "120000", "160000"
_SETTINGS = {
    # A redirect could lead a tenant's URL, and its credentials, to a host that is not allowed.
    "http.followRedirects": "false",
    # Collection stays inside the fetch, so that no process outlives it.
    "gc.autoDetach": "false",
}


class _CommandFailed(SourceError):
    pass


class GitCache:
    """One repository. Its methods block, and may be called from any thread."""

    def __init__(
        self, folder: Path, url: str, *, timeout: float = DEFAULT_TIMEOUT, as_user: bool = False
    ) -> None:
        """With `as_user`, git uses the caller's own configuration and keys in place of `Credentials`."""
        self._folder, self._url, self._timeout, self._as_user = folder, url, timeout, as_user
        self._lock = threading.Lock()
        self._process: Any = None
        self._closed = False
        self._last: tuple[object, Snapshot] | None = None
        self._blobs: dict[str, bytes] = {}

    def fetch(
        self,
        ref: str,
        path: str = ".",
        credentials: Credentials | None = None,
        signers: Signers | None = None,
    ) -> Snapshot:
        """The files under `path` at the commit that `ref` names. An unchanged commit costs one request."""
        if not GIT_REF.accepts(ref):
            raise SourceError(f"the ref must be {GIT_REF.allowed}")
        credentials = credentials or Credentials()
        with self._lock:
            try:
                return self._fetch(ref, posixpath.normpath(path), credentials, signers)
            except SourceError as error:
                raise SourceError(credentials.scrub(str(error))) from None

    def close(self) -> None:
        """Ends the command that is running, so that the thread in `fetch` returns, and removes the clone."""
        self._closed = True
        self._kill()
        with self._lock:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _fetch(self, ref: str, path: str, credentials: Credentials, signers: Signers | None) -> Snapshot:
        url = parse_git_url(self._url)
        if not url or url.scheme not in ("https", "ssh", "file"):
            raise SourceError("the URL must be https, ssh or file, or an absolute path")
        with credentials.as_config(None if self._as_user else url.scheme) as config:
            target, refspecs = self._resolve(ref, config)
            if self._last and self._last[0] == (target, path, signers):
                return self._last[1]
            try:
                snapshot = self._read(self._download(target, refspecs, config), path)
            except _CommandFailed:
                # The remote has just answered, so suspect the clone: a stale lock, a damaged object.
                shutil.rmtree(self._folder, ignore_errors=True)
                snapshot = self._read(self._download(target, refspecs, config), path)
        if signers:
            self._verify(str(snapshot.revision), signers)
        self._last = ((target, path, signers), snapshot)
        return snapshot

    def _verify(self, commit: str, signers: Signers) -> None:
        with signers.as_config() as (config, env):
            try:
                self._git("verify-commit", commit, config=config, env=env)
            except _CommandFailed:
                raise SourceError(f"commit {commit[:12]} is not signed by a trusted key") from None

    def _resolve(self, ref: str, config: Mapping[str, str]) -> tuple[str, list[str]]:
        """The object that the ref names, and what to fetch for it."""
        # Git would prefer a tag, and tags are often less well protected than the main branch.
        wanted = (
            [ref] if ref == "HEAD" or ref.startswith("refs/") else [f"refs/heads/{ref}", f"refs/tags/{ref}"]
        )
        listing = self._git("ls-remote", "--", self._url, *wanted, config=config, in_clone=False)
        listed = {name: sha for sha, name in (line.split("\t") for line in listing.decode().splitlines())}
        # A whole commit id means that commit, even if somebody has pushed a branch of that name.
        if len(ref) != 40 or not _COMMIT_ID.fullmatch(ref):
            for name in filter(listed.__contains__, wanted):
                return listed[name], [f"+{name}:refs/varroa/target"]
        if _COMMIT_ID.fullmatch(ref):
            return ref, ["+refs/heads/*:refs/varroa/heads/*", "+refs/tags/*:refs/varroa/tags/*"]
        raise SourceError(f'the repository has no branch or tag "{ref}"')

    def _download(self, target: str, refspecs: list[str], config: Mapping[str, str]) -> str:
        if not self._folder.exists():
            self._git("init", "--quiet", "--bare", "--template=", str(self._folder), in_clone=False)
        self._git("fetch", "--quiet", "--no-tags", "--prune", "--", self._url, *refspecs, config=config)
        found = self._git("cat-file", "--batch-check", stdin=f"{target}^{{commit}}\n").decode().split()
        if found[1:2] != ["commit"]:
            raise _CommandFailed(f'the repository has no commit "{target}" on any branch or tag')
        return found[0]

    def _read(self, commit: str, path: str) -> Snapshot:
        tree = commit if path == "." else f"{commit}:{path}"
        if path != "." and self._git("cat-file", "--batch-check", stdin=f"{tree}\n").split()[1:2] != [
            b"tree"
        ]:
            raise SourceError(f'commit {commit[:12]} has no folder "{path}"')
        entries = dict(self._entries(tree))
        wanted = {blob for blob in entries.values() if isinstance(blob, str)}
        # Keeping the bytes of unchanged files also lets callers tell by identity that they are unchanged.
        self._blobs = {blob: self._blobs[blob] for blob in wanted & self._blobs.keys()}
        self._blobs.update(self._read_blobs(sorted(wanted - self._blobs.keys())))
        files = {name: self._blobs[e] if isinstance(e, str) else e for name, e in entries.items()}
        ancestors = self._git("rev-list", "--skip=1", f"--max-count={_ANCESTORS}", commit).decode().split()
        return Snapshot(files, commit, tuple(ancestors))

    def _entries(self, tree: str) -> Iterator[tuple[str, str | Refused]]:
        files = total = 0
        for record in self._git("ls-tree", "-r", "-l", "-z", tree).split(b"\0")[:-1]:
            details, _, name = record.decode(errors="backslashreplace").partition("\t")
            mode, _, blob, size = details.split()
            if name.startswith(".") or "/." in name:
                continue
            if mode == _SUBMODULE_MODE:
                yield name, SUBMODULE
            elif mode == _LINK_MODE and may_hold_data(posixpath.basename(name)):
                yield name, SYMLINK
            elif is_data_file(name) and not size.isdecimal():
                raise _CommandFailed(f"the clone has lost the content of {name}")
            elif is_data_file(name) and int(size) > limits.FILE_BYTES:
                yield name, TOO_LARGE
            elif is_data_file(name):
                files, total = files + 1, total + int(size)
                check_totals(files, total)
                yield name, blob

    def _read_blobs(self, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
        output = self._git("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs))
        start = 0
        for blob in blobs:
            end = output.index(b"\n", start)
            header = output[start:end].split()
            if header[1] != b"blob":
                raise _CommandFailed(f"the clone has lost the object {blob}")
            start = end + 1 + int(header[2]) + 1
            yield blob, output[end + 1 : start - 1]

    def _git(
        self,
        *arguments: str,
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        in_clone: bool = True,
    ) -> bytes:
        # A session of its own lets a timeout end git's helpers too, and keeps ssh from prompting.
        handle: Any = Git().execute(
            ["git", *([f"--git-dir={self._folder}"] if in_clone else []), *arguments],
            env=self._environment({**_SETTINGS, **(config or {})}, in_clone) | dict(env or {}),
            istream=subprocess.PIPE,
            as_process=True,
            start_new_session=True,
        )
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
            raise _CommandFailed(f"git {arguments[0]} failed: {_gist(complaint.decode(errors='replace'))}")
        return bytes(output)

    def _kill(self) -> None:
        if process := self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def _environment(self, config: Mapping[str, str], in_clone: bool) -> dict[str, str]:
        env = {
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "https:ssh:file",
            "GIT_CONFIG_COUNT": str(len(config)),
        }
        for index, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        if not self._as_user:
            # HOME is where curl finds .netrc, whose passwords a tenant's URL must not be sent.
            env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "HOME": str(self._folder)}
            env |= {
                "GIT_DIR": str(self._folder) if in_clone else os.devnull,
                "GIT_ASKPASS": "",
                "SSH_ASKPASS": "",
            }
        return env


def _gist(complaint: str) -> str:
    """What git said up to its first fatal line, which is the one that tells why. Advice follows it."""
    before, fatal, after = complaint.partition("fatal: ")
    lines = [*before.splitlines(), after.partition("\n")[0] if fatal else ""]
    return "; ".join([line.strip() for line in lines if line.strip()][-3:])
