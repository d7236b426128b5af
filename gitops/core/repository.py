"""A config repo's manifests: which files they are, and which of them clash."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from gitops.core import bundle_files
from gitops.core.bundle_files import Shelf, in_folder, stem
from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, quote
from gitops.core.manifests import Manifest, ManifestFile, emptied, read_manifests
from gitops.model import names
from gitops.model.base import Resource
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.snapshot import Refused, Snapshot

R = TypeVar("R", bound=Resource)
FileReader = Callable[[str, bytes | Refused], ManifestFile]


@dataclass
class Repository:
    shelf: Shelf
    manifests: dict[tuple[str, str], Manifest] = field(default_factory=dict)
    """By kind and key."""
    warnings: list[Diagnostic] = field(default_factory=list)
    unreadable: list[Diagnostic] = field(default_factory=list)
    """While there is one, it is not known what the repo holds, and nothing may be pruned."""
    manifest_files: set[str] = field(default_factory=set)

    def of_kind(self, kind: type[R]) -> Iterator[tuple[R, Manifest]]:
        for manifest in self.manifests.values():
            if isinstance(manifest.resource, kind):
                yield manifest.resource, manifest

    def hides(self, path: str) -> Diagnostic | None:
        """Why the objects that came from this file may be out of sight, and not removed."""
        snapshot = self.shelf.snapshot
        if path in snapshot.files and path not in self.manifest_files:
            return emptied(path, "the file is still there, but no longer holds a manifest")
        return None


def read_repository(snapshot: Snapshot, read_file: FileReader = read_manifests) -> Repository:
    repository = Repository(Shelf(snapshot))
    indexes = [path for path in snapshot.files if bundle_files.is_index(path)]
    bundles = {posixpath.dirname(path) for path in indexes}
    paths = [path for path in sorted(snapshot.files) if _may_be_manifest(path, bundles)]
    # A jenkins.yaml is a bundle's if an input names its folder, which the other files have to tell.
    doubtful = {path for path in paths if posixpath.basename(stem(path)) in bundle_files.IMPLIED}
    for path in paths:
        if path not in doubtful:
            _add(repository, path, read_file(path, snapshot.files[path]))
    named = _named_folders(repository)
    for path in sorted(doubtful):
        if in_folder(posixpath.dirname(path), ".") not in named:
            _add(repository, path, read_file(path, snapshot.files[path]))
    repository.unreadable += [fault for path in sorted(indexes) for fault in _misnamed(snapshot, path)]
    repository.manifests = dict(sorted(repository.manifests.items()))
    return repository


def _may_be_manifest(path: str, bundles: set[str]) -> bool:
    if path.startswith("catalog/") or posixpath.basename(stem(path)).lower() == "kustomization":
        return False
    while path and bundles:
        path = path.rpartition("/")[0]
        if path in bundles:
            return False
    return True


def _named_folders(repository: Repository) -> set[str]:
    return {
        in_folder(entry.git_source.path, ".")
        for bundle, _ in repository.of_kind(ComposedBundle)
        for entry in bundle.spec.inputs
        if entry.git_source and entry.git_source.repo_url is None
    }


def _add(repository: Repository, path: str, found: ManifestFile) -> None:
    repository.warnings += found.warnings
    repository.unreadable += found.unreadable
    if found.manifests or found.unreadable:
        repository.manifest_files.add(path)
    for manifest in found.manifests:
        if first := repository.manifests.get(manifest.identity):
            faults = [*first.faults, _duplicate(first, manifest), _duplicate(manifest, first)]
            manifest = replace(first, faults=faults + [manifest.locate(fault) for fault in manifest.faults])
        repository.manifests[manifest.identity] = manifest


def _duplicate(here: Manifest, there: Manifest) -> Diagnostic:
    place = f"{there.origin.file}:{there.origin.line_of('metadata.name')}"
    message = f"{here.kind} {quote(here.resource.key)} is also defined at {place}"
    return here.locate(Diagnostic(Code.DUPLICATE_OBJECT, message, "metadata.name", "remove or rename one"))


def _misnamed(snapshot: Snapshot, path: str) -> Iterator[Diagnostic]:
    """A ComposedBundle saved as bundle.yaml would hide itself and every manifest beside it."""
    data = snapshot.files[path]
    if isinstance(data, bytes) and names.GROUP.encode() in data:
        for manifest in read_manifests(path, data).manifests[:1]:
            message = "a file named bundle.yaml makes its folder a bundle, so no manifest there is read"
            yield manifest.origin.locate(Diagnostic(Code.BUNDLE_INVALID, message, "kind", "rename the file"))
