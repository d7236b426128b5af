"""Which files a bundle input stands for."""

import copy
import posixpath
from collections.abc import Sequence
from typing import Any, NamedTuple

from gitops.bundles.budget import Budget, Limit
from gitops.bundles.jenkins_file import Ignored
from gitops.model import limits
from gitops.model.codes import Code
from gitops.model.constraints import REPO_PATH
from gitops.model.diagnostics import Diagnostic, Origin, child, did_you_mean, quote, shorten
from gitops.model.snapshot import Refused, Snapshot, is_data_file
from gitops.yaml.reader import Document, Parsed, read_yaml
from gitops.yaml.scalars import BUNDLE, text_of, type_name

INDEX = "bundle"
JCASC, VARIABLES, JOBS, TEMPLATES = "jcasc", "variables", "jobs", "pod-templates"
PIPELINES, LIBRARIES = "pipeline-templates", "libraries"
IMPLIED = {"jenkins": JCASC, "variables": VARIABLES}

_UNUSED = ("plugins", "rbac", "items")
_LISTED = {
    JCASC: JCASC,
    VARIABLES: VARIABLES,
    JOBS: JOBS,
    LIBRARIES: LIBRARIES,
    "pipelineTemplates": PIPELINES,
}
_INDEX_KEYS = (*_LISTED, *_UNUSED, "id", "version", "apiVersion", "description")
_LONGEST_NAME = 1024


def stem(path: str) -> str:
    """A YAML file's path without its extension, which may be written in any of the usual ways."""
    base, _, extension = path.rpartition(".")
    return base if extension.lower() in ("yaml", "yml") else ""


def is_index(path: str) -> bool:
    return stem(path).rpartition("/")[2] == INDEX


def in_folder(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


class Reads:
    def __init__(self) -> None:
        self.paths: dict[str, str | None] = {}
        self.files: dict[str, bytes | Refused] = {}


class FileTree:
    """A snapshot as bundles read it."""

    def __init__(self, snapshot: Snapshot, label: str = "") -> None:
        self.snapshot = snapshot
        self.label = label
        """Comes before each path in diagnostics, to tell another repository's files from our own."""
        self.by_stem: dict[str, str] = {}
        for path in sorted(snapshot.files, reverse=True):
            self.by_stem[stem(path)] = path
        self.by_stem.pop("", None)
        self.reads = Reads()
        """What has been looked at. A caller may swap in an empty one, to learn what a bundle depends on."""
        self._catalog: dict[str, Parsed] = {}

    def holding(self, snapshot: Snapshot) -> "FileTree":
        """For a snapshot with the same paths."""
        tree = copy.copy(self)
        tree.snapshot, tree.reads, tree._catalog = snapshot, Reads(), {}
        return tree

    def find(self, stem: str) -> str | None:
        self.reads.paths[stem] = self.by_stem.get(stem)
        return self.reads.paths[stem]

    def size(self, path: str) -> int:
        """A bundle that is refused for a file's size depends on that file, although it never parses it."""
        self.reads.files[path] = data = self.snapshot.files[path]
        return 0 if isinstance(data, Refused) else len(data)

    def parse(self, path: str) -> Parsed:
        """The file's one document. Catalog items are shared by many bundles, so they are parsed once."""
        self.reads.files[path] = self.snapshot.files[path]
        if path in self._catalog:
            return self._catalog[path]
        parsed = read_yaml(self.label + path, self.snapshot.files[path], BUNDLE)
        if len(parsed.documents) > 1:
            fault = Diagnostic(
                Code.SYNTAX_ERROR, "there is a second document", hint="split it into two files"
            )
            parsed = Parsed(failure=parsed.documents[1].origin.locate(fault), values=parsed.values)
        if path.startswith("catalog/"):
            self._catalog[path] = parsed
        return parsed

    def names_in(self, folder: str) -> list[str]:
        return [name for path in self.by_stem for above, name in [posixpath.split(path)] if above == folder]


class Listing(NamedTuple):
    files: Sequence[tuple[str, str]] = ()
    """Each file's role and path, in the order that they are read."""
    ignored: Sequence[Ignored] = ()
    warnings: Sequence[Diagnostic] = ()
    faults: Sequence[Diagnostic] = ()


def list_item(
    tree: FileTree,
    name: str,
    field: str,
    budget: Budget,
    roles: tuple[str, ...] = (TEMPLATES, JCASC, PIPELINES),
) -> Listing:
    files = [(role, path) for role in roles if (path := tree.find(f"catalog/{role}/{name}"))]
    if files:
        budget.spend(Limit.FILES, len(files))
        return Listing(files)
    known = (item for role in roles for item in tree.names_in(f"catalog/{role}"))
    hint = budget.did_you_mean(name, known) or f"add catalog/{roles[0]}/{name}.yaml"
    return Listing(faults=[_not_found(tree, f"catalog/{roles[0]}/{name}", "catalog item", name, field, hint)])


def list_folder(tree: FileTree, folder: str, field: str, budget: Budget) -> Listing:
    if index := tree.find(in_folder(folder, INDEX)):
        budget.spend(Limit.READ_BYTES, tree.size(index), tree.label + index)
        parsed = tree.parse(index)
        budget.spend(Limit.READ_VALUES, parsed.values, tree.label + index)
        return _list_index(tree, folder, parsed, budget)
    files = [(role, path) for name, role in IMPLIED.items() if (path := tree.find(in_folder(folder, name)))]
    if files:
        budget.spend(Limit.FILES, len(files))
        return Listing(files)
    known = (
        posixpath.dirname(path) for path in tree.by_stem if posixpath.basename(path) in (INDEX, *IMPLIED)
    )
    hint = budget.did_you_mean(folder, known) or "the folder needs a bundle.yaml or a jenkins.yaml"
    return Listing(faults=[_not_found(tree, in_folder(folder, INDEX), "bundle at", folder, field, hint)])


def wrong_shape(document: Document, path: str, value: Any, expected: str) -> Diagnostic:
    message = f"must be {expected}, but is {type_name(value)}"
    return document.origin.locate(
        Diagnostic(Code.BUNDLE_INVALID, message if path else f"the file {message}", path or None)
    )


def _list_index(tree: FileTree, folder: str, parsed: Parsed, budget: Budget) -> Listing:
    if parsed.failure:
        return Listing(faults=[parsed.failure])
    index = tree.label + str(tree.find(in_folder(folder, INDEX)))
    document = parsed.documents[0] if parsed.documents else Document(None, Origin(index, {}))
    if not isinstance(document.value, dict):
        return Listing(faults=[wrong_shape(document, "", document.value, "a map that lists files")])
    origin = document.origin
    files: list[tuple[str, str]] = []
    ignored: list[Ignored] = []
    faults: list[Diagnostic] = []
    for key, names in document.value.items():
        if len(faults) > limits.FAULTS:
            break
        if key not in _INDEX_KEYS:
            hint = did_you_mean(key, _INDEX_KEYS) or f"files are listed under {', '.join(_LISTED)}"
            faults.append(
                origin.locate(
                    parsed.minding_anchors(
                        Diagnostic(Code.UNKNOWN_FIELD, "there is no such field", key, hint)
                    )
                )
            )
        elif key in _UNUSED:
            for name in names if isinstance(names, list) else [names] if names else []:
                unused = f"{key}: {shorten(name, _LONGEST_NAME)}" if isinstance(name, str) else key
                ignored.append(Ignored(origin.file, unused, origin.line_of(key)))
        elif key in _LISTED and names is not None:
            if not isinstance(names, list) or any(isinstance(name, dict | list) for name in names):
                faults.append(wrong_shape(document, key, names, "a list of file names"))
                continue
            budget.spend(Limit.FILES, len(names), origin.file)
            for position, name in enumerate(names):
                found = _find(tree, folder, text_of(name), child(key, position), budget)
                if isinstance(found, Diagnostic):
                    faults.append(origin.locate(found))
                else:
                    files.append((_LISTED[key], found))
    return Listing(files, ignored, parsed.warnings, faults)


def _find(tree: FileTree, folder: str, name: str, field: str, budget: Budget) -> str | Diagnostic:
    if not REPO_PATH.accepts(name) or not is_data_file(name):
        message = f"{quote(name)} must be a .yaml, .yml or .json file inside the bundle's folder, with no .."
        return Diagnostic(Code.BUNDLE_INVALID, message, field)
    path = in_folder(folder, name)
    if path in tree.snapshot.files:
        return path
    above = posixpath.dirname(path)
    beside = (other for other in tree.snapshot.files if posixpath.dirname(other) == above)
    return _not_found(tree, path, "file", path, field, budget.did_you_mean(path, beside))


def _not_found(tree: FileTree, path: str, noun: str, name: str, field: str, hint: str | None) -> Diagnostic:
    if parent := tree.snapshot.refused_parent(path):
        message = f"{quote(parent)} is a symbolic link or a submodule, and those are not read"
        return Diagnostic(Code.FILE_REFUSED, message, field)
    return Diagnostic(Code.BUNDLE_INPUT_NOT_FOUND, f"there is no {noun} {quote(name)}", field, hint)
