"""A commit's files, read as blobs. Nothing is checked out, so nothing outside the tree can be reached."""

import contextlib
import io
import os
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from gitops.model import limits
from gitops.model.snapshot import (
    IGNORE_FILE,
    SUBMODULE,
    SYMLINK,
    TOO_LARGE,
    Commit,
    Refused,
    Snapshot,
    is_data_file,
    may_hold_data,
    may_link_a_folder,
)
from gitops.source.errors import SourceError, check_totals
from gitops.source.git_commands import CommandFailed, GitCommands

_ANCESTORS = 50
_LONGEST_TEXT = 200
# Changed files are listed by name while the names, which go on a command line, take no more than this.
_MOST_NAMED_BYTES = 32 * 1024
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
    is_list = name == IGNORE_FILE
    if (name.startswith(".") and not is_list) or "/." in name:
        return None
    if mode == _SUBMODULE_MODE:
        return _Entry(name, SUBMODULE)
    if mode == _LINK_MODE and (is_list or may_hold_data(posixpath.basename(name))):
        return _Entry(name, SYMLINK)
    if not (is_list or is_data_file(name)):
        return None
    if not size.isdecimal():
        raise CommandFailed(f"the clone has lost the content of {name}")
    return _Entry(name, TOO_LARGE) if int(size) > limits.FILE_BYTES else _Entry(name, blob, int(size))


class TreeReader:
    def __init__(self, git: GitCommands) -> None:
        self._git = git
        self._tree: str | None = None
        self._records: dict[bytes, bytes] = {}
        """The last tree that was read, as git listed each of its paths."""
        self._files: dict[str, bytes | Refused] = {}
        self._totals = 0, 0

    def read(self, commit: str, path: str) -> Snapshot:
        """Only the files that differ from the last tree are read. The others are the same objects as then."""
        tree = commit if path == "." else self._git.resolve(f"{commit}:{path}", "tree")
        if tree is None:
            raise NoSuchFolder(f'commit {commit[:12]} has no folder "{path}"')
        paths = self._changed_paths(tree)
        listed = self._list(tree, paths)
        replaced = (
            self._records if paths is None else {p: self._records[p] for p in paths if p in self._records}
        )
        before, now = set(replaced.values()), set(listed.values())
        gone, new = list(filter(None, map(_entry, before - now))), []
        number = self._totals[0] - sum(isinstance(entry.content, str) for entry in gone)
        size = self._totals[1] - sum(entry.size for entry in gone)
        for entry in filter(None, map(_entry, sorted(now - before))):
            number, size = number + isinstance(entry.content, str), size + entry.size
            check_totals(number, size)
            new.append(entry)
        blobs = dict(
            self._read_blobs(sorted({each.content for each in new if isinstance(each.content, str)}))
        )
        files = self._files | {name: blobs[it] if isinstance(it, str) else it for name, it, _ in new}
        for name in {entry.name for entry in gone} - {entry.name for entry in new}:
            del files[name]
        # Two names that are not UTF-8 can decode alike. Removing one must not hide the other, so keep nothing.
        if len(files) != len(self._files) - len(gone) + len(new):
            self._tree, self._records, self._files, self._totals = None, {}, {}, (0, 0)
        else:
            records = self._records | listed
            for each in replaced.keys() - listed.keys():
                del records[each]
            self._tree, self._records, self._files, self._totals = tree, records, files, (number, size)
        return Snapshot(self._without_links_to_files(files, commit, path), self._describe(commit))

    def _changed_paths(self, tree: str) -> list[bytes] | None:
        """Since the last tree. None if there are many, or there is no last tree, or the clone has dropped it."""
        if self._tree:
            options = "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"
            with contextlib.suppress(CommandFailed):
                names = self._git.run("diff-tree", *options, self._tree, tree, "--", ":/")
                return names.split(b"\0")[:-1] if len(names) <= _MOST_NAMED_BYTES else None
        return None

    def _list(self, tree: str, paths: list[bytes] | None) -> dict[bytes, bytes]:
        """The record of each of those paths that the tree has. With None, of all that it has."""
        if paths == []:
            return {}
        named = (f":(literal){os.fsdecode(path)}" for path in paths or ())
        listing = self._git.run("ls-tree", "--full-tree", "-r", "-l", "-z", tree, "--", *named)
        return {record.partition(b"\t")[2]: record for record in listing.split(b"\0")[:-1]}

    def _without_links_to_files(
        self, files: dict[str, bytes | Refused], commit: str, folder: str
    ) -> dict[str, bytes | Refused]:
        """A link with no extension was kept in case it stands for a folder of manifests."""
        links = [name for name, data in files.items() if data is SYMLINK and may_link_a_folder(name)]
        if not links:
            return files
        asked = "".join(f"{commit}:{posixpath.normpath(f'{folder}/{name}')}\n" for name in links)
        output = self._git.run("cat-file", "--batch-check=%(objecttype)", "--follow-symlinks", stdin=asked)
        answers, harmless = io.BytesIO(output), set()
        for name in links:
            answer = answers.readline().split()
            if answer == [b"blob"]:
                harmless.add(name)
            elif answer[0] in (b"symlink", b"dangling", b"loop", b"notdir"):
                answers.read(int(answer[1]) + 1)
        return {name: data for name, data in files.items() if name not in harmless}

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
