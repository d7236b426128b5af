"""Which of a repo's folders are overlays. Their files are no part of the base."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.snapshot import IGNORE_FILE, Refused
from gitops.repo.manifests import WAY_OUT, Manifest, ManifestFile, emptied, read_manifests

_DECLARES = rb"""(?m)(?:^|[{,])[ \t]*["']?kind["']?[ \t]*:[ \t]*["']?Overlay["',\s}]"""
_COMMENT = re.compile(rb"#[^\r\n]*")
_USUAL_FOLDER = "overlays"


@dataclass
class OverlayFolder:
    path: str
    declared: Manifest | None
    """Its Overlay, unless that cannot be read."""
    files: dict[str, ManifestFile] = field(default_factory=dict)
    faults: list[Diagnostic] = field(default_factory=list)
    """While there is one, it is not known what the overlay changes."""
    doubts: list[Diagnostic] = field(default_factory=list)
    """Why the folder may be a part of the base after all, so that no cluster may prune."""


def find_overlays(
    found: Mapping[str, ManifestFile], data: Mapping[str, bytes | Refused]
) -> dict[str, OverlayFolder]:
    """By name. A file belongs to the nearest overlay above it."""
    intact = {posixpath.dirname(path) for path, file in found.items() if file.overlays}
    damaged = {
        path: faults
        for path, file in found.items()
        if file.unreadable or not file.manifests
        if (faults := _damage(path, file, data[path]) or _loss(path, file, data[path], intact))
    }
    if not (declaring := sorted({*damaged, *(path for path, file in found.items() if file.overlays)})):
        return {}
    declared: dict[str, list[Manifest]] = defaultdict(list)
    for path in declaring:
        declared[posixpath.dirname(path)] += found[path].overlays
    folders = {path: OverlayFolder(path, next(iter(its), None)) for path, its in declared.items()}
    for path, file in sorted(found.items()):
        above = posixpath.dirname(path)
        while above and above not in folders:
            above = posixpath.dirname(above)
        if above:
            folders[above].files[path] = file
            folders[above].faults += file.unreadable
            if file.is_fragment and path not in damaged:
                folders[above].faults.append(_unusable_patch(path))

    for path, faults in damaged.items():
        folder = folders[posixpath.dirname(path)]
        folder.faults += faults
        is_usual = _is_in_usual_place(path) and (_is_named_overlay(path) or not found[path].unreadable)
        if not (folder.declared or _says_overlay(data[path]) or is_usual):
            folder.doubts += faults

    by_name: dict[str, OverlayFolder] = {}
    for path, folder in folders.items():
        its = declared[path]
        folder.faults += [each.locate(fault) for each in its for fault in each.faults]
        folder.faults += [_clash(each, its[0], "the folder already has an Overlay") for each in its[1:]]
        # One whose name cannot be read goes by its folder's.
        for name in dict.fromkeys([each.resource.name for each in its] or [""]):
            first = by_name.setdefault(name or posixpath.basename(path), folder)
            if first is not folder:
                first.files |= folder.files
                first.doubts += folder.doubts
                first.faults += folder.faults
                if first.declared and its:
                    first.faults.append(
                        _clash(its[0], first.declared, f"Overlay {quote(name)} is also defined")
                    )
    return dict(sorted(by_name.items()))


def may_be_of_overlay(paths: Sequence[str], readable: Mapping[str, ManifestFile]) -> list[str]:
    """Of files that are empty or cannot be parsed: those in an overlay, and those that may have declared one."""
    folders = tuple(f"{posixpath.dirname(path)}/" for path, file in readable.items() if file.overlays)

    def has_manifests(folder: str) -> bool:
        return any(file.manifests and path.startswith(f"{folder}/") for path, file in readable.items())

    return [
        path
        for path in paths
        if path.startswith(folders)
        or (_is_named_overlay(path) and (_is_in_usual_place(path) or has_manifests(posixpath.dirname(path))))
    ]


def may_declare(path: str) -> bool:
    return "/" in path and (_is_named_overlay(path) or _is_in_usual_place(path))


def ignored_overlay(path: str, data: bytes | Refused) -> ManifestFile | None:
    """To ignore an Overlay alone must not hand the rest of its folder to the base."""
    if not (_says_overlay(data) and read_manifests(path, data).overlays):
        return None
    message = f"{IGNORE_FILE} lists this Overlay, and not the rest of its folder"
    hint = "list the whole folder, or none of it"
    return ManifestFile(unreadable=[Diagnostic(Code.OVERLAY_MISSING, message, None, hint, path, 1)])


def _is_named_overlay(path: str) -> bool:
    return posixpath.splitext(posixpath.basename(path))[0].lower() == "overlay"


def _damage(path: str, file: ManifestFile, data: bytes | Refused) -> list[Diagnostic]:
    """Of a file that seems meant as an Overlay. A typo in one must not hand its folder to every other cluster."""
    is_named_so = _is_named_overlay(path)
    if "/" not in path or file.overlays:
        return []
    if file.unreadable:
        return file.unreadable if is_named_so or _says_overlay(data) else []
    if is_named_so and isinstance(data, bytes) and b"kind: Overlay" in data:
        return [emptied(path, "the file is still there, but no longer holds an Overlay")]
    return []


def _loss(path: str, file: ManifestFile, data: bytes | Refused, intact: Collection[str]) -> list[Diagnostic]:
    """In a folder such as overlays/production that has no Overlay, of the file that seems to have been it."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    if folder in intact or not _is_in_usual_place(path):
        return []
    if file.unreadable or not isinstance(data, bytes):
        return file.unreadable if intact and name == posixpath.basename(folder) else []
    is_blank = not _COMMENT.sub(b"", data).strip(b"{}- \t\r\n")
    if b"kind: Overlay" in data or (_is_named_overlay(path) and (is_blank or file.is_fragment)):
        return [emptied(path, "the file is still there, but no longer holds an Overlay")]
    return []


def _unusable_patch(path: str) -> Diagnostic:
    """Were it skipped, as such a file is in the base, its object would go unpatched without a word."""
    message = "the file looks like a patch, and cannot be applied"
    hint = f"a patch is a manifest with apiVersion, kind, metadata.name and the fields to change; {WAY_OUT}"
    return Diagnostic(Code.FIELD_REQUIRED, message, None, hint, path, 1)


def _says_overlay(data: bytes | Refused) -> bool:
    return isinstance(data, bytes) and bool(re.search(_DECLARES, _COMMENT.sub(b"", data) + b"\n"))


def _is_in_usual_place(path: str) -> bool:
    return path.split("/")[-3:-2] == [_USUAL_FOLDER]


def _clash(here: Manifest, there: Manifest, what: str) -> Diagnostic:
    message = f"{what} at {there.origin.file}:{there.origin.line_of('metadata.name')}"
    hint = "give each overlay a name and a folder of its own"
    return here.locate(Diagnostic(Code.DUPLICATE_OBJECT, message, "metadata.name", hint))
