"""Finding the manifests among a repo's files."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from gitops.model import names
from gitops.model.base import Resource
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, Origin, child, did_you_mean, is_within, quote
from gitops.model.snapshot import IGNORE_FILE, Refused
from gitops.model.team import Team
from gitops.objects import Json
from gitops.rules import validation
from gitops.rules.kinds import KINDS
from gitops.rules.structure import authored
from gitops.yaml.reader import Parsed, lines_by_item, read_yaml
from gitops.yaml.scalars import KUBECTL, type_name

Identity = tuple[str, str]
"""An object's kind and key."""

WAY_OUT = f"if this is not for varroa-gitops, list its path in {IGNORE_FILE}"

_REPO_KINDS = [*(kind for kind in KINDS if kind != "ConfigRepo"), "Overlay"]
_LISTS = ("List", *(f"{kind}List" for kind in KINDS))
_KIND_HINTS = {
    "Secret": "never commit a Secret; create it with kubectl, and rotate any value that was pushed",
    "ConfigRepo": "remove it, and set the ConfigRepo with varroa-gitops connect",
    "Namespace": "list it in a Team's spec.namespaces, with provisionNamespaces: true",
}


@dataclass(frozen=True)
class Manifest:
    resource: Resource
    body: Json
    """`metadata` and `spec` as written."""
    origin: Origin
    faults: list[Diagnostic]
    with_nulls: Json | None = None
    """`metadata` or `spec`, if it has a null. In a patch, that removes a field."""
    patch_file: str | None = None
    """The file of the overlay's patch, if it has been merged with one."""

    @cached_property
    def kind(self) -> str:
        return type(self.resource).__name__

    @cached_property
    def identity(self) -> Identity:
        return self.kind, self.resource.key

    def locate(self, diagnostic: Diagnostic) -> Diagnostic:
        team = self.resource.name or None if isinstance(self.resource, Team) else diagnostic.team
        return replace(self.origin.locate(diagnostic), team=team)


@dataclass
class ManifestFile:
    manifests: list[Manifest] = field(default_factory=list)
    overlays: list[Manifest] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    unreadable: list[Diagnostic] = field(default_factory=list)
    """Faults that hide which objects the file holds. While there is one, nothing may be pruned."""
    is_opaque: bool = False
    """Whether it is empty or cannot be parsed, so that it may also be another tool's."""
    is_fragment: bool = False
    """Whether it holds no manifest, but something that is written like a part of one or a change to one."""


def read_manifests(path: str, data: bytes | Refused) -> ManifestFile:
    parsed = read_yaml(path, data, KUBECTL)
    if parsed.failure:
        return ManifestFile(unreadable=[parsed.failure], is_opaque=True)
    if isinstance(data, bytes) and not parsed.documents and b"#" not in data:
        return ManifestFile(unreadable=[emptied(path)], is_opaque=True)
    found = ManifestFile()
    if any(_looks_like_manifest(document.value) for document in parsed.documents):
        found.warnings += parsed.warnings
        found.unreadable += _run_together(found.warnings)
        for document in parsed.documents:
            for value, origin in _unpack(*document):
                _read_one(value, origin, found, parsed)
    elif any(_has_garbled_header(document.value) for document in parsed.documents):
        hint = "check the spelling of apiVersion and kind, and put a space after each colon"
        found.warnings = [
            Diagnostic(Code.FILE_IGNORED, "the file is not read as a manifest", None, hint, path, 1)
        ]
        found.is_fragment = True
    else:
        found.is_fragment = any(_is_fragment(document.value) for document in parsed.documents)
    return found


def emptied(path: str, message: str = "the file is empty") -> Diagnostic:
    hint = "restore it, or delete the file to delete what it held"
    return Diagnostic(Code.FILE_EMPTY, message, hint=hint, file=path, line=1)


def _looks_like_manifest(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and "apiVersion" in item and "kind" in item for item in value)
    if not isinstance(value, dict):
        return False
    # A Helm chart's Chart.yaml, among others, has an apiVersion and nothing else of a Kubernetes object.
    is_object = "metadata" in value or "spec" in value or names.GROUP in str(value.get("apiVersion"))
    return "kind" in value or ("apiVersion" in value and is_object)


def _is_fragment(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and {"op", "path"} <= item.keys() for item in value)
    return isinstance(value, dict) and bool(value) and value.keys() <= {"metadata", "spec"}


def _has_garbled_header(value: Any) -> bool:
    if isinstance(value, dict):
        return any(item == names.API_VERSION for item in value.values())
    return isinstance(value, str) and names.API_VERSION in value


def _run_together(warnings: list[Diagnostic]) -> Iterator[Diagnostic]:
    """With no `---` between two manifests the first is out of sight, and must not pass for removed."""
    twice = {each.field: each for each in reversed(warnings) if each.code is Code.DUPLICATE_KEY}
    if {"kind", "metadata"} <= twice.keys():
        start = twice.get("apiVersion", twice["kind"])
        message, hint = "a second manifest starts here, and hides the first", "put a line with --- above it"
        yield Diagnostic(Code.SYNTAX_ERROR, message, None, hint, start.file, start.line)


def _unpack(value: Any, origin: Origin) -> Iterator[tuple[Any, Origin]]:
    if not (isinstance(value, dict) and value.get("kind") in _LISTS and isinstance(value.get("items"), list)):
        yield value, origin
        return
    lines = lines_by_item(origin, ["items"])
    for index, item in enumerate(value["items"]):
        yield from _unpack(
            item, Origin(origin.file, lines.get(child("items", index)) or {"": origin.line_of("items")})
        )


def _read_one(value: Any, origin: Origin, found: ManifestFile, parsed: Parsed) -> None:
    if fault := _kind_fault(value):
        found.unreadable.append(origin.locate(fault))
        return
    body = authored(value)
    if value["kind"] == "Overlay" and "/" not in origin.file:
        message, hint = "an Overlay needs a folder of its own", "move it to overlays/NAME/overlay.yaml"
        found.unreadable.append(origin.locate(Diagnostic(Code.OVERLAY_MISPLACED, message, "kind", hint)))
        return
    if value["kind"] == "Overlay":
        # A repo with no overlay does not wait for this to load.
        from gitops.rules.overlays import read_overlay  # noqa: PLC0415

        overlay, faults = read_overlay(value)
        found.overlays.append(Manifest(overlay, body, origin, faults))
        return
    resource, faults = validation.read(KINDS[value["kind"]], value)
    faults = [parsed.minding_anchors(f) if f.code is Code.UNKNOWN_FIELD else f for f in faults]
    with_nulls = {key: value[key] for key in ("metadata", "spec") if value.get(key) != body.get(key)}
    manifest = Manifest(resource, body, origin, faults, with_nulls or None)
    identity = [child("metadata", key) for key in ("name", "namespace")]
    if any(f.field == "metadata" or any(is_within(f.field, path) for path in identity) for f in faults):
        # This may be an existing object under a damaged name, which must not then be pruned.
        found.unreadable += [manifest.locate(fault) for fault in faults]
    else:
        found.manifests.append(manifest)


def _kind_fault(value: Any) -> Diagnostic | None:
    if not isinstance(value, dict):
        hint = "separate manifests with ---, or put them under the items of a List"
        hint = hint if isinstance(value, list) else "remove this text, or make a comment of it with #"
        return Diagnostic(Code.WRONG_TYPE, f"a manifest must be a map, but is {type_name(value)}", hint=hint)
    kind, version = value.get("kind"), value.get("apiVersion")
    if kind is None:
        return Diagnostic(Code.FIELD_REQUIRED, "is required", "kind", _why_no_kind(value))
    if not isinstance(kind, str):
        return Diagnostic(Code.WRONG_TYPE, f"must be a string, but is {type_name(kind)}", "kind")
    if kind in _LISTS:
        return Diagnostic(Code.WRONG_TYPE, f"must be a list, but is {type_name(value.get('items'))}", "items")
    if kind not in _REPO_KINDS:
        usual = f"the kinds are {', '.join(_REPO_KINDS)}; {WAY_OUT}"
        hint = _KIND_HINTS.get(kind) or did_you_mean(kind, _REPO_KINDS) or usual
        return Diagnostic(
            Code.UNKNOWN_KIND, f"a config repo cannot hold the kind {quote(kind)}", "kind", hint
        )
    if version != names.API_VERSION:
        has_comment = any(key.startswith(("//", "/*")) for key in value)
        return Diagnostic(
            Code.UNKNOWN_KIND,
            f"a {kind} must have apiVersion {names.API_VERSION}",
            "apiVersion",
            "remove the comment above it; JSON has none" if has_comment else None,
        )
    return None


def _why_no_kind(value: Json) -> str:
    if misspelt := next((key for key in value if key != "kind" and key.strip().lower() == "kind"), None):
        return f"write {quote(misspelt)} as kind"
    if "apiVersion" in value or "kind" in value:
        return f"the kinds are {', '.join(_REPO_KINDS)}"
    return "is there a stray --- above this line?"
