"""A bare clone that is never checked out. It is only a cache: when in doubt it is thrown away."""

import os
import posixpath
import re
import shutil
import threading
from collections.abc import Mapping
from pathlib import Path

from gitops.model.constraints import GIT_REF
from gitops.model.git_urls import parse_git_url
from gitops.model.snapshot import Snapshot
from gitops.source.credentials import Credentials
from gitops.source.errors import SourceError
from gitops.source.git_commands import DEFAULT_TIMEOUT, CommandFailed, GitCommands
from gitops.source.git_trees import TreeReader
from gitops.source.signers import Signers

_COMMIT_ID = re.compile(r"[0-9a-f]{7,40}")
_SETTINGS = {
    # A redirect could lead a tenant's URL, and its credentials, to a host that is not allowed.
    "http.followRedirects": "false",
    # Collection stays inside the fetch, so that no process outlives it.
    "gc.autoDetach": "false",
}


class GitCache:
    """One repository. Its methods block, and may be called from any thread."""

    def __init__(
        self, folder: Path, url: str, *, timeout: float = DEFAULT_TIMEOUT, as_user: bool = False
    ) -> None:
        """With `as_user`, git uses the caller's own configuration and keys in place of `Credentials`."""
        env = {"GIT_DIR": str(folder), "GIT_ALLOW_PROTOCOL": "https:ssh:file"}
        if not as_user:
            # HOME is where curl finds .netrc, whose passwords a tenant's URL must not be sent.
            env |= {"HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
            env |= {"GIT_ASKPASS": "", "SSH_ASKPASS": ""}
        self._folder, self._url, self._as_user = folder, url, as_user
        self._git = GitCommands(folder.parent, env, timeout)
        self._trees = TreeReader(self._git)
        self._lock = threading.Lock()
        self._last: tuple[object, Snapshot] | None = None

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
        self._git.close()
        with self._lock:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _fetch(self, ref: str, path: str, credentials: Credentials, signers: Signers | None) -> Snapshot:
        url = parse_git_url(self._url)
        if not url or url.scheme not in ("https", "ssh", "file"):
            raise SourceError("the URL must be https, ssh or file, or an absolute path")
        with credentials.as_config(None if self._as_user else url.scheme) as secrets:
            config = _SETTINGS | secrets
            if not (self._folder / "HEAD").exists():
                self._start_afresh()
            target, refspecs = self._resolve(ref, config)
            if self._last and self._last[0] == (target, path, signers):
                return self._last[1]
            try:
                snapshot = self._trees.read(self._download(target, refspecs, config), path)
            except CommandFailed:
                # The remote has just answered, so suspect the clone: a stale lock, a damaged object.
                self._start_afresh()
                snapshot = self._trees.read(self._download(target, refspecs, config), path)
        if signers:
            self._verify(str(snapshot.revision), signers)
        self._last = ((target, path, signers), snapshot)
        return snapshot

    def _verify(self, commit: str, signers: Signers) -> None:
        with signers.as_config() as (config, env):
            try:
                self._git.run("verify-commit", commit, config=config, env=env)
            except CommandFailed:
                raise SourceError(f"commit {commit[:12]} is not signed by a trusted key") from None

    def _resolve(self, ref: str, config: Mapping[str, str]) -> tuple[str, list[str]]:
        """The object that the ref names, and what to fetch for it."""
        # Git would prefer a tag, and tags are often less well protected than the main branch.
        wanted = (
            [ref] if ref == "HEAD" or ref.startswith("refs/") else [f"refs/heads/{ref}", f"refs/tags/{ref}"]
        )
        listing = self._git.run(
            "ls-remote", "--", self._url, *wanted, config=config, env={"GIT_DIR": os.devnull}
        )
        listed = {name: sha for sha, name in (line.split("\t") for line in listing.decode().splitlines())}
        # A whole commit id means that commit, even if somebody has pushed a branch of that name.
        if len(ref) != 40 or not _COMMIT_ID.fullmatch(ref):
            for name in filter(listed.__contains__, wanted):
                return listed[name], [f"+{name}:refs/varroa/target"]
        if _COMMIT_ID.fullmatch(ref):
            return ref, ["+refs/heads/*:refs/varroa/heads/*", "+refs/tags/*:refs/varroa/tags/*"]
        raise SourceError(f'the repository has no branch or tag "{ref}"')

    def _download(self, target: str, refspecs: list[str], config: Mapping[str, str]) -> str:
        # The whole history is fetched, since a version counts the commits.
        options = ["--quiet", "--no-tags", "--prune", "--update-shallow"]
        self._git.run("fetch", *options, "--", self._url, *refspecs, config=config)
        if not (commit := self._git.resolve(f"{target}^{{commit}}", "commit")):
            raise CommandFailed(f'the repository has no commit "{target}" on any branch or tag')
        return commit

    def _start_afresh(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._git.run("init", "--quiet", "--bare", "--template=")
