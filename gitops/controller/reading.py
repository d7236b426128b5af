"""Parsing and composing for the sync, with what a commit did not touch kept from the last one."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass, replace

from gitops.core.bundle_files import Shelf, Trail, is_index
from gitops.core.bundles import Remotes, compose
from gitops.core.content import Content
from gitops.core.manifests import Manifest, ManifestFile, read_manifests
from gitops.core.preview import located
from gitops.core.repository import Repository, read_repository
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.snapshot import Refused, Snapshot


@dataclass(frozen=True)
class Recipe:
    bundle: ComposedBundle
    manifest: Manifest | None
    """None for a ComposedBundle that is only in the cluster."""
    remotes: Remotes


@dataclass
class _Composed:
    recipe: Recipe
    shelf: weakref.ref[Shelf]
    """Weak, or each bundle would keep the commit alive in which it last changed."""
    trail: Trail
    content: Content


class Reading:
    """Its methods are slow the first time, so they run off the event loop, one at a time."""

    def __init__(self) -> None:
        self._repository: Repository | None = None
        self._files: dict[str, tuple[bytes | Refused, ManifestFile]] = {}
        self._composed: dict[str, _Composed] = {}

    def repository(self, snapshot: Snapshot) -> Repository:
        if not self._repository or self._repository.shelf.snapshot is not snapshot:
            earlier, self._files = self._files, {}

            def read_file(path: str, data: bytes | Refused) -> ManifestFile:
                known = earlier.get(path)
                self._files[path] = (
                    known if known and known[0] == data else (data, read_manifests(path, data))
                )
                return self._files[path][1]

            self._repository = read_repository(snapshot, read_file)
        return self._repository

    def revised(self, snapshot: Snapshot) -> tuple[Repository, set[str]] | None:
        """The repository, and the bundles that differ, if no more than the text of bundles' own files has changed."""
        if not (last := self._repository) or last.shelf.snapshot.files.keys() != snapshot.files.keys():
            return None
        if last.shelf.snapshot is snapshot:
            return last, set()
        before = last.shelf.snapshot.files
        paths = {path for path, data in snapshot.files.items() if data != before[path]}
        if any(path in self._files or path.startswith("catalog/") or is_index(path) for path in paths):
            return None
        self._repository = replace(last, shelf=last.shelf.holding(snapshot))
        return self._repository, {
            key for key, each in self._composed.items() if not paths.isdisjoint(each.trail.files)
        }

    def recomposed(self, keys: Iterable[str], shelf: Shelf) -> dict[str, Content] | None:
        """None unless each was free of faults and still is."""
        contents = {}
        for key in keys:
            if not (last := self._composed.get(key)) or last.content.faults:
                return None
            self._composed[key] = self._compose(last, last.recipe, shelf)
            contents[key] = self._composed[key].content
        return None if any(content.faults for content in contents.values()) else contents

    def contents(self, recipes: dict[str, Recipe], shelf: Shelf) -> dict[str, Content]:
        self._composed = {
            key: self._compose(self._composed.get(key), recipe, shelf) for key, recipe in recipes.items()
        }
        return {key: composed.content for key, composed in self._composed.items()}

    def _compose(self, last: _Composed | None, recipe: Recipe, shelf: Shelf) -> _Composed:
        # A fault's hint can depend on any file, so content with one is kept only for the same commit.
        if (
            last
            and last.recipe == recipe
            and (last.shelf() is shelf or (not last.content.faults and shelf.agrees_with(last.trail)))
        ):
            return _Composed(recipe, weakref.ref(shelf), last.trail, last.content)
        shelf.trail = Trail()
        content = compose(recipe.bundle, shelf, recipe.remotes)
        return _Composed(
            recipe,
            weakref.ref(shelf),
            shelf.trail,
            located(content, recipe.manifest) if recipe.manifest else content,
        )
