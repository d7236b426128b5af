"""Whether an unreadable file may be a manifest. A repo also holds other tools' files, which must block nothing."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from gitops.bundles.files import stem
from gitops.model import limits, names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic
from gitops.model.snapshot import IGNORE_FILE, Refused, Snapshot
from gitops.repo.manifests import WAY_OUT, read_manifests
from gitops.rules.kinds import KINDS
from gitops.yaml.events import Unreadable, decode

_MANIFEST_KEY = rb'(?m)^(apiVersion|kind|metadata|spec) *:|"(apiVersion|kind)" *:'


class Relevance:
    def __init__(self, snapshot: Snapshot, manifest_files: Collection[str]) -> None:
        self._files = snapshot.files
        self._folders = {posixpath.dirname(path) for path in manifest_files} - {""}
        self._usual_folders = {"tenants", *(kind.plural for kind in KINDS.values())}
        self._charts = {
            posixpath.dirname(path) for path in snapshot.files if posixpath.basename(stem(path)) == "Chart"
        }

    def may_be_manifest(self, path: str) -> bool:
        """A wrong no deletes nothing: objects are kept for as long as the file that they came from is there."""
        if isinstance(data := self._files[path], Refused):
            return True
        # Without its zeros, text in UTF-16 or UTF-32 can be searched like the rest.
        data = data.replace(b"\0", b"")
        if names.GROUP.encode() in data:
            return True
        folder, name = posixpath.split(path)
        if name.startswith("values") or not self._charts.isdisjoint(folders_above(path)):
            return False
        is_at_top = not folder and bool(stem(name) or not data.strip())
        is_among_ours = folder in self._folders or not self._usual_folders.isdisjoint(folder.split("/"))
        return is_at_top or is_among_ours or bool(re.search(_MANIFEST_KEY, data))

    def with_way_out(self, fault: Diagnostic) -> Diagnostic:
        data = self._files[str(fault.file)]
        if isinstance(data, bytes) and re.search(_MANIFEST_KEY, data):
            return fault
        return replace(fault, hint=f"{fault.hint}; {WAY_OUT}" if fault.hint else WAY_OUT)


def ignored_paths(data: bytes | Refused | None) -> tuple[Callable[[str], bool], list[Diagnostic]]:
    """What the repo's list of paths to ignore matches, and the faults in that list."""
    if data is None:
        return lambda path: False, []
    if isinstance(data, Refused):
        return lambda path: False, read_manifests(IGNORE_FILE, data).unreadable
    # Few repos have the file, and `check` would otherwise wait for the library to load.
    from pathspec import GitIgnoreSpec  # noqa: PLC0415

    patterns, faults = list[Any](), []
    try:
        for number, line in enumerate(decode(data).rstrip("\n").split("\n"), 1):
            if number > limits.IGNORE_LINES:
                message = f"the file is longer than the limit of {limits.IGNORE_LINES:,} lines"
                raise Unreadable(number, message, "list folders, or use wildcards", Code.LIMIT_EXCEEDED)
            try:
                patterns += GitIgnoreSpec.from_lines([line]).patterns
            except (ValueError, re.error):
                faults.append(Unreadable(number, "this is not a pattern", "write it as in a .gitignore"))
    except Unreadable as error:
        faults.append(error)
    return GitIgnoreSpec(patterns).match_file, [
        Diagnostic(each.code, each.message, None, each.hint, IGNORE_FILE, each.line) for each in faults
    ]


def folders_above(path: str) -> Iterable[str]:
    while path:
        yield (path := path.rpartition("/")[0])
