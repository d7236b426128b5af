"""A commit's files, read as blobs. Nothing is checked out, so nothing outside the tree can be reached."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from gitops.model import limits
from gitops.model.snapshot import (
    SUBMODULE,
    SYMLINK,
    TOO_LARGE,
    Commit,
    Refused,
    Snapshot,
    is_data_file,
    may_hold_data,
)
from gitops.source.errors import SourceError, check_totals
from gitops.source.git_commands import CommandFailed, GitCommands

_ANCESTORS = 50
_LONGEST_TEXT = 200
_LINK_MODE, _SUBMODULE_MODE = "120000", "160000"


class NoSuchFolder(SourceError):
    pass


class _Entry(NamedTuple):
    name: str
    content: str | Refused
    """A blob's id."""
    size: int = 0


def _entry(record: bytes) -> _Entry | None:
    """None for a file that means nothing to us."""
    details, _, name = record.decode(errors="backslashreplace").partition("\t")
    mode, _, blob, size = details.split()
    if name.startswith(".") or "/." in name:
        return None
    if mode == _SUBMODULE_MODE:
        return _Entry(name, SUBMODULE)
    if mode == _LINK_MODE and may_hold_data(posixpath.basename(name)):
        return _Entry(name, SYMLINK)
    if not is_data_file(name):
        return None
    if not size.isdecimal():
        raise CommandFailed(f"the clone has lost the content of {name}")
    return _Entry(name, TOO_LARGE) if int(size) > limits.FILE_BYTES else _Entry(name, blob, int(size))


class TreeReader:
    def __init__(self, git: GitCommands) -> None:
        self._git = git
        self._blobs: dict[str, bytes] = {}
        self._records: dict[bytes, _Entry | None] = {}

    def read(self, commit: str, path: str) -> Snapshot:
        tree = commit if path == "." else self._git.resolve(f"{commit}:{path}", "tree")
        if tree is None:
            raise NoSuchFolder(f'commit {commit[:12]} has no folder "{path}"')
        entries = dict(self._entries(tree))
        wanted = {blob for blob in entries.values() if isinstance(blob, str)}
        # Keeping the bytes of unchanged files also lets callers tell by identity that they are unchanged.
        self._blobs = {blob: self._blobs[blob] for blob in wanted & self._blobs.keys()}
        self._blobs.update(self._read_blobs(sorted(wanted - self._blobs.keys())))
        files = {name: self._blobs[e] if isinstance(e, str) else e for name, e in entries.items()}
        return Snapshot(files, self._describe(commit))

    def _describe(self, commit: str) -> Commit:
        log = self._git.run(
            "rev-list", f"--max-count={_ANCESTORS + 1}", "--format=%H%x00%an%x00%cI%x00%P%x00%s", commit
        )
        lines = (line for line in log.decode(errors="replace").split("\n") if "\0" in line)
        (_, author, time, parents, subject), *earlier = (
            [part[:_LONGEST_TEXT] for part in line.split("\0")[:5]] for line in lines
        )
        count = int(self._git.run("rev-list", "--count", commit))
        ancestors = {each[0]: each[1] for each in earlier}
        return Commit(commit, count, author, time, subject, ancestors, parents.partition(" ")[0])

    def _entries(self, tree: str) -> Iterator[tuple[str, str | Refused]]:
        records = self._git.run("ls-tree", "--full-tree", "-r", "-l", "-z", tree).split(b"\0")[:-1]
        known, parsed, files, total = self._records, {}, 0, 0
        for record in records:
            parsed[record] = entry = known[record] if record in known else _entry(record)
            if entry:
                if isinstance(entry.content, str):
                    files, total = files + 1, total + entry.size
                    check_totals(files, total)
                yield entry.name, entry.content
        self._records = parsed

    def _read_blobs(self, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
        output = self._git.run("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs))
        start = 0
        for blob in blobs:
            end = output.index(b"\n", start)
            header = output[start:end].split()
            if header[1] != b"blob":
                raise CommandFailed(f"the clone has lost the object {blob}")
            start = end + 1 + int(header[2]) + 1
            yield blob, output[end + 1 : start - 1]
