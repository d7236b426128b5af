"""A repo as a cluster that follows one of its overlays sees it."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, child, did_you_mean, in_order, quote, some
from gitops.repo.manifests import Identity, Manifest
from gitops.repo.memo import Memo
from gitops.repo.overlay_folders import OverlayFolder
from gitops.repo.repository import Repository, add_file, named_folders, without_commit

if TYPE_CHECKING:
    from gitops.model.overlay import Overlay

_MOST_HINTS = 10


class Patcher:
    """Applies an overlay to one commit after another, and merges only what has changed."""

    def __init__(self) -> None:
        self._memo = Memo()
        self._last: tuple[Repository, Repository] | None = None

    def apply(self, base: Repository, name: str | None) -> Repository:
        if name is None:
            return base
        if not (self._last and self._last[0] is base and self._last[1].overlay == name):
            self._last = base, self._apply(base, name)
        return self._last[1]

    def _apply(self, base: Repository, name: str) -> Repository:
        # A repo with no overlay does not wait for this to load.
        from gitops.repo.patches import patched  # noqa: PLC0415

        if not base.is_known:
            return unknown(name, base.unreadable)
        if not (folder := base.overlays.get(name)):
            return unknown(name, _missing(base, name))
        if folder.faults or not folder.declared:
            return unknown(name, folder.faults)
        own = Repository(base.tree)
        for path, file in folder.files.items():
            add_file(own, path, file)
        spec = cast("Overlay", folder.declared.resource).spec
        removed = {each.identity for each in spec.remove}
        if faults := list(_patched_and_removed(folder.declared, own.manifests)):
            return unknown(name, faults)

        bases, patches = self._memo.given("bases", base.manifests), self._memo.given("own", own.manifests)

        def final(identity: Identity) -> Manifest:
            under = bases.get(identity)
            return patched(under, patches[identity]) if under else _as_new(patches[identity])

        # While a file of the base cannot be read, what looks new may be a patch of something in that file.
        doubtful = own.manifests.keys() - base.manifests.keys() if base.unreadable else set()
        made = self._memo.derive("final", [each for each in own.manifests if each not in doubtful], final)
        manifests = base.manifests | dict(made.whole())
        hollow = {path for path, file in folder.files.items() if not (file.manifests or file.overlays)}
        hollow |= {own.manifests[each].origin.file for each in doubtful}
        unmatched = [] if base.unreadable else _unmatched_removals(folder.declared, base)
        return replace(
            base,
            manifests={each: manifests[each] for each in sorted(manifests) if each not in removed},
            warnings=[*base.warnings, *own.warnings, *unmatched, *_not_replacing(folder, base, own)],
            manifest_files=base.manifest_files - hollow,
            overlay=name,
            variables=spec.variables,
        )


def with_overlay(base: Repository, name: str | None) -> Repository:
    return Patcher().apply(base, name)


def unknown(name: str, faults: list[Diagnostic]) -> Repository:
    """Any object may be one that the overlay patches or removes, so nothing of the commit can be applied."""
    return replace(without_commit(), unreadable=in_order(faults), overlay=name)


def _missing(base: Repository, name: str) -> list[Diagnostic]:
    known = f"the overlays are {some(list(base.overlays))}" if base.overlays else None
    hint = did_you_mean(name, base.overlays) or known or "add a folder with a manifest of the kind Overlay"
    unnamed = (each for each in base.overlays.values() if not _has_a_name(each))
    return [
        Diagnostic(Code.OVERLAY_MISSING, f"the repo has no overlay {quote(name)}", hint=hint),
        # It may be in one of these.
        *base.unreadable,
        *(fault for folder in unnamed for fault in folder.faults),
    ]


def _has_a_name(folder: OverlayFolder) -> bool:
    return bool(folder.declared and folder.declared.resource.name)


def _removals(declared: Manifest) -> Iterator[tuple[str, Identity]]:
    for index, each in enumerate(cast("Overlay", declared.resource).spec.remove):
        yield child("spec.remove", index), each.identity


def _patched_and_removed(declared: Manifest, own: Mapping[Identity, Manifest]) -> Iterator[Diagnostic]:
    for field, (kind, key) in _removals(declared):
        if found := own.get((kind, key)):
            place = f"{found.origin.file}:{found.origin.line_of('metadata.name')}"
            message = f"{kind} {quote(key)} is removed here, and has a manifest at {place}"
            yield declared.locate(
                Diagnostic(
                    Code.DUPLICATE_OBJECT,
                    message,
                    field,
                    "delete that manifest, or take this entry out of spec.remove",
                )
            )


def _unmatched_removals(declared: Manifest, base: Repository) -> Iterator[Diagnostic]:
    unmatched = (each for each in _removals(declared) if each[1] not in base.manifests)
    for index, (field, (kind, key)) in enumerate(unmatched):
        others = (other for its, other in base.manifests if its == kind)
        hint = (did_you_mean(key, others) if index < _MOST_HINTS else None) or "drop the entry"
        message = f"the base has no {kind} {quote(key)} to remove"
        yield declared.locate(Diagnostic(Code.REMOVAL_UNMATCHED, message, field, hint))


def _not_replacing(folder: OverlayFolder, base: Repository, own: Repository) -> Iterator[Diagnostic]:
    """A bundle's file or a catalog item, put where the base has it, looks as if it replaced that one."""
    prefix = f"{folder.path}/"
    read = {path for path, file in folder.files.items() if file.manifests or file.overlays}
    if not (paths := {path for path in base.tree.snapshot.files if path.startswith(prefix)} - read):
        return
    named = set(named_folders((*base.manifests.values(), *own.manifests.values())))
    message = "an overlay patches only manifests, so this file replaces nothing"
    hint = "use a variable, or patch the ComposedBundle's inputs to name another folder"
    for path in sorted(paths):
        twin = path.removeprefix(prefix)
        if posixpath.dirname(path) not in named and (
            twin.startswith("catalog/") or posixpath.dirname(twin) in named
        ):
            yield Diagnostic(Code.FILE_IGNORED, message, None, hint, path, 1)


def _as_new(manifest: Manifest) -> Manifest:
    """A patch with a misspelt name shows as a new object that lacks most of its fields."""
    hint = f"the base has no {manifest.kind} {quote(manifest.resource.key)} to patch; is the name right?"
    faults = [
        replace(each, hint=hint) if each.code is Code.FIELD_REQUIRED else each for each in manifest.faults
    ]
    return replace(manifest, faults=faults)
