"""A working tree, read as a commit of it would be."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

from gitops.model import limits
from gitops.model.snapshot import (
    SUBMODULE,
    SYMLINK,
    TOO_LARGE,
    Refused,
    Snapshot,
    is_data_file,
    may_hold_data,
)
from gitops.source.errors import SourceError, check_totals


def read_folder(root: Path) -> Snapshot:
    if not root.is_dir():
        raise SourceError(f"{root} is not a folder" if root.exists() else f"there is no folder {root}")
    found: dict[str, os.DirEntry[str] | Refused] = {}
    total = 0
    try:
        for path, entry in _walk(root):
            size = 0 if isinstance(entry, Refused) else entry.stat().st_size
            found[path] = TOO_LARGE if size > limits.FILE_BYTES else entry
            total += 0 if size > limits.FILE_BYTES else size
            check_totals(len(found), total)
    except OSError as error:
        raise SourceError(f"cannot read {error.filename}: {error.strerror}") from None
    return Snapshot({path: _read(entry) for path, entry in sorted(found.items())})


def _walk(root: Path) -> Iterator[tuple[str, os.DirEntry[str] | Refused]]:
    pending = [("", str(root))]
    while pending:
        prefix, folder = pending.pop()
        with os.scandir(folder) as entries:
            for entry in entries:
                path = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
                if entry.name.startswith("."):
                    continue
                if entry.is_symlink():
                    if may_hold_data(entry.name):
                        yield path, SYMLINK
                elif not entry.is_dir():
                    if is_data_file(entry.name) and entry.is_file():
                        yield path, entry
                elif os.access(f"{entry.path}/.git", os.F_OK):
                    yield path, SUBMODULE
                else:
                    pending.append((f"{path}/", entry.path))


def _read(entry: os.DirEntry[str] | Refused) -> bytes | Refused:
    if isinstance(entry, Refused):
        return entry
    try:
        with io.FileIO(entry) as file:
            return file.readall()
    except OSError as error:
        return Refused(f"cannot be read: {error.strerror}")
