"""A config repo's manifests: which files they are, and which of them clash."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from gitops.bundles import files as bundle_files
from gitops.bundles.files import FileTree, in_folder, stem
from gitops.model import names
from gitops.model.base import Resource
from gitops.model.codes import Code
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.diagnostics import Diagnostic, quote
from gitops.model.snapshot import IGNORE_FILE, Refused, Snapshot, is_data_file
from gitops.repo.kustomizations import is_kustomization, not_applied
from gitops.repo.manifests import Identity, Manifest, ManifestFile, emptied, read_manifests
from gitops.repo.memo import Memo, Table, changed_keys
from gitops.repo.overlay_folders import (
    OverlayFolder,
    find_overlays,
    ignored_overlay,
    may_be_of_overlay,
    may_declare,
)
from gitops.repo.relevance import Relevance, folders_above, ignored_paths

R = TypeVar("R", bound=Resource)
V = TypeVar("V")


@dataclass
class Repository:
    tree: FileTree
    manifests: dict[Identity, Manifest] = field(default_factory=dict)
    """In order."""
    warnings: list[Diagnostic] = field(default_factory=list)
    unreadable: list[Diagnostic] = field(default_factory=list)
    """While there is one, it is not known what the repo holds, and nothing may be pruned."""
    manifest_files: set[str] = field(default_factory=set)
    is_known: bool = True
    """False if there is no commit, or none of it can be used. Nothing is then deleted, and bundles stand."""
    overlays: Mapping[str, OverlayFolder] = field(default_factory=dict)
    """All that the repo has, by name."""
    overlay: str | None = None
    """The one that was chosen."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """That overlay's."""

    @cached_property
    def _by_kind(self) -> dict[str, dict[str, Manifest]]:
        by_kind: dict[str, dict[str, Manifest]] = defaultdict(dict)
        for (kind, key), manifest in self.manifests.items():
            by_kind[kind][key] = manifest
        return by_kind

    def edited(self, tree: FileTree, edits: dict[Identity, Manifest]) -> "Repository":
        """With other files, and new versions of some manifests that it has."""
        other = replace(self, tree=tree, manifests=self.manifests | edits if edits else self.manifests)
        other._by_kind = defaultdict(dict, {kind: dict(its) for kind, its in self._by_kind.items()})
        for (kind, key), manifest in edits.items():
            other._by_kind[kind][key] = manifest
        return other

    def keys_of(self, kind: type[Resource]) -> KeysView[str]:
        return self._by_kind[kind.__name__].keys()

    def of_kind(self, kind: type[R]) -> Iterator[tuple[R, Manifest]]:
        return ((cast(R, each.resource), each) for each in self._by_kind[kind.__name__].values())

    def hides(self, path: str) -> Diagnostic | None:
        """Why the objects that came from this file may be out of sight, and not removed."""
        snapshot = self.tree.snapshot
        if path in snapshot.files and path not in self.manifest_files:
            found = read_manifests(path, snapshot.files[path])
            if found.manifests:
                return emptied(path, "the file is still there, in a place where manifests are not read")
            return next(iter(found.unreadable), None) or emptied(
                path, "the file is still there, but no longer holds a manifest"
            )
        if link := snapshot.refused_parent(path):
            return read_manifests(link, snapshot.files[link]).unreadable[0]
        return None


def without_commit(manifests: Iterable[Manifest] = ()) -> Repository:
    return Repository(FileTree(Snapshot({})), {each.identity: each for each in manifests}, is_known=False)


class _Files(NamedTuple):
    """What a commit's files hold, by path."""

    certain: Mapping[str, ManifestFile]
    doubtful: Mapping[str, ManifestFile]
    ignored_overlays: Mapping[str, ManifestFile]
    unused: Mapping[str, Diagnostic]
    misnamed: Mapping[str, Diagnostic]


class Reader:
    """Reads one commit after another, and parses only the files that have changed."""

    def __init__(self, read_file: Callable[[str, bytes | Refused], ManifestFile] = read_manifests) -> None:
        self._memo, self._read_file = Memo(), read_file
        self._last: tuple[Repository, _Files] | None = None
        self._indexes: list[str] = []
        self._certain: list[str] = []
        self._doubtful: list[str] = []
        self._named: Mapping[str, object] | None = None
        self._unnamed: list[str] = []
        self._kustomizations: list[str] = []
        self._ignored_overlays: list[str] = []
        self._list_faults: list[Diagnostic] = []

    def read(self, snapshot: Snapshot) -> Repository:
        last = self._last
        if last and last[0].tree.snapshot is snapshot:
            return last[0]
        if last and _has_same_paths(last[0].tree.snapshot, snapshot):
            tree = last[0].tree.holding(snapshot)
        else:
            tree = FileTree(snapshot)
            self._last = last = None
            self._sort_paths(snapshot)
        if self._list_faults:
            # Any manifest may be one that the list is meant to keep out of the cluster.
            return replace(without_commit(), unreadable=self._list_faults)
        files = self._parse(snapshot)
        repository = (last and _edited(*last, tree, files)) or _assembled(tree, files)
        self._last = repository, files
        return repository

    def _parse(self, snapshot: Snapshot) -> _Files:
        memo, files = self._memo, self._memo.given("files", snapshot.files)

        def each(
            name: str, paths: list[str], read: Callable[[str, bytes | Refused], V | None]
        ) -> Table[str, V]:
            return memo.derive(name, paths, lambda path: read(path, files[path]), is_heavy=True)

        certain = each("certain", self._certain, self._read_file)
        # A jenkins.yaml is a bundle's if an input names its folder, which the other files have to tell.
        folders = memo.derive("folders", certain, lambda path: named_folders(certain[path].manifests))
        if (named := memo.invert("named", folders.whole()).whole()) is not self._named:
            unnamed = [path for path in self._doubtful if (path.rpartition("/")[0] or ".") not in named]
            self._named, self._unnamed = named, unnamed
        return _Files(
            certain.whole(),
            each("doubtful", self._unnamed, self._read_file).whole(),
            each("ignored overlays", self._ignored_overlays, ignored_overlay).whole(),
            each("unused", self._kustomizations, not_applied).whole(),
            each("misnamed", self._indexes, _misnamed).whole(),
        )

    def _sort_paths(self, snapshot: Snapshot) -> None:
        is_ignored, self._list_faults = ignored_paths(snapshot.files.get(IGNORE_FILE))
        paths = [path for path in sorted(snapshot.files) if path != IGNORE_FILE]
        bundles = {posixpath.dirname(path) for path in paths if bundle_files.is_index(path)}
        # A pattern that ends in a slash is meant for a submodule, or a link to a folder, too.
        ignored = {path for path in paths if is_ignored(path if is_data_file(path) else f"{path}/")}
        paths = [path for path in paths if path not in ignored]
        in_use = {folder for path in paths for folder in folders_above(path)} if ignored else set()
        self._ignored_overlays = sorted(
            path for path in ignored if may_declare(path) and posixpath.dirname(path) in in_use
        )
        self._indexes = [path for path in paths if bundle_files.is_index(path)]
        self._kustomizations = [path for path in paths if is_kustomization(path)]
        self._certain, self._doubtful, self._named = [], [], None
        for path in paths:
            if _may_be_manifest(path, bundles):
                is_implied = posixpath.basename(stem(path)) in bundle_files.IMPLIED
                (self._doubtful if is_implied else self._certain).append(path)


def read_repository(snapshot: Snapshot) -> Repository:
    return Reader().read(snapshot)


def _assembled(tree: FileTree, files: _Files) -> Repository:
    repository = Repository(tree)
    parsed = dict([*sorted(files.certain.items()), *sorted(files.doubtful.items())])
    if hidden := files.ignored_overlays:
        intact = {posixpath.dirname(path) for path, file in parsed.items() if file.overlays}
        parsed |= {path: file for path, file in hidden.items() if posixpath.dirname(path) not in intact}
    _add_base(repository, _relevant(parsed, tree.snapshot))
    repository.warnings += [warning for _, warning in sorted(files.unused.items())]
    repository.unreadable += [fault for _, fault in sorted(files.misnamed.items())]
    repository.manifests = {
        identity: repository.manifests[identity] for identity in sorted(repository.manifests)
    }
    return repository


def _edited(last: Repository, before: _Files, tree: FileTree, now: _Files) -> Repository | None:
    """For the usual commit, which only edits bundles, or objects of the base that one file declares."""
    if any(map(changed_keys, before[1:], now[1:])):
        return None
    edits: dict[Identity, Manifest] = {}
    for path in changed_keys(before.certain, now.certain):
        old, new = before.certain[path], now.certain[path]
        # A patch of an overlay's is not in the base, and a manifest that has a duplicate is there as a copy.
        is_in_base = all(last.manifests.get(each.identity) is each for each in old.manifests)
        if not (is_in_base and _differ_only_within_manifests(old, new)):
            return None
        edits |= {each.identity: each for each in new.manifests}
    return last.edited(tree, edits)


def _differ_only_within_manifests(old: ManifestFile, new: ManifestFile) -> bool:
    if not old.manifests or old.unreadable or old.overlays:
        return False
    has_same_objects = [each.identity for each in old.manifests] == [each.identity for each in new.manifests]
    return has_same_objects and old == replace(new, manifests=old.manifests)


def _has_same_paths(one: Snapshot, other: Snapshot) -> bool:
    return one.files.keys() == other.files.keys() and one.files.get(IGNORE_FILE) == other.files.get(
        IGNORE_FILE
    )


def _relevant(parsed: Mapping[str, ManifestFile], snapshot: Snapshot) -> Mapping[str, ManifestFile]:
    """Without the unreadable files that are another tool's."""
    if not (opaque := sorted(path for path, found in parsed.items() if found.is_opaque)):
        return parsed
    kept = {path: found for path, found in parsed.items() if not found.is_opaque}
    ours = [path for path, found in kept.items() if found.manifests or found.overlays or found.unreadable]
    relevance = Relevance(snapshot, [*ours, *may_be_of_overlay(opaque, kept)])
    for path in filter(relevance.may_be_manifest, opaque):
        kept[path] = ManifestFile(
            unreadable=[relevance.with_way_out(each) for each in parsed[path].unreadable]
        )
    return {path: kept[path] for path in parsed if path in kept}


def _may_be_manifest(path: str, bundles: set[str]) -> bool:
    if path.startswith("catalog/") or is_kustomization(path):
        return False
    while path and bundles:
        path = path.rpartition("/")[0]
        if path in bundles:
            return False
    return True


def named_folders(manifests: Iterable[Manifest]) -> tuple[str, ...]:
    return tuple(
        in_folder(entry.git_source.path, ".")
        for manifest in manifests
        if isinstance(manifest.resource, ComposedBundle)
        for entry in manifest.resource.spec.inputs
        if entry.git_source and entry.git_source.repo_url is None
    )


def _add_base(repository: Repository, parsed: Mapping[str, ManifestFile]) -> None:
    repository.overlays = find_overlays(parsed, repository.tree.snapshot.files)
    apart = {path for folder in repository.overlays.values() for path in folder.files}
    for folder in repository.overlays.values():
        repository.unreadable += folder.doubts
        # What came from an overlay that is no longer chosen has left, and is not merely out of sight.
        repository.manifest_files.update(folder.files if folder.declared else ())
    for path, found in parsed.items():
        if path not in apart:
            add_file(repository, path, found)


def add_file(repository: Repository, path: str, found: ManifestFile) -> None:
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


def _misnamed(path: str, data: bytes | Refused) -> Diagnostic | None:
    """A ComposedBundle saved as bundle.yaml would hide itself and every manifest beside it."""
    if isinstance(data, bytes) and names.GROUP.encode() in data:
        for manifest in read_manifests(path, data).manifests:
            message = "a file named bundle.yaml makes its folder a bundle, so no manifest there is read"
            return manifest.origin.locate(Diagnostic(Code.BUNDLE_INVALID, message, "kind", "rename the file"))
    return None
