"""The rules of an Overlay. It exists only in the repo, so the webhook never sees one."""

from collections.abc import Iterator

from gitops.model.base import Resource
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, Findings, child, did_you_mean, is_within, quote
from gitops.model.overlay import Overlay
from gitops.objects import Json
from gitops.rules import fields
from gitops.rules.kinds import KINDS
from gitops.rules.structure import shape


def authored_kinds() -> dict[str, type[Resource]]:
    """For the schema and the reference. `KINDS` has only those that a cluster holds."""
    return {**KINDS, "Overlay": Overlay}


def read_overlay(manifest: Json) -> tuple[Overlay, list[Diagnostic]]:
    overlay, misshapen, dropped = shape(Overlay, manifest)
    found = (
        *fields.metadata_is_valid(overlay),
        *fields.fields_are_valid(overlay),
        *fields.variables_are_usable(overlay.spec.variables, "spec.variables"),
        *_removals_name_objects(overlay),
    )
    faults = Findings()
    faults.take([*misshapen, *(f for f in found if not any(is_within(f.field, path) for path in dropped))])
    return overlay, list(faults)


def _removals_name_objects(overlay: Overlay) -> Iterator[Diagnostic]:
    kinds = [kind for kind in KINDS if kind != "ConfigRepo"]
    for index, each in enumerate(overlay.spec.remove):
        field = child("spec.remove", index)
        if each.kind not in kinds:
            if each.kind:
                hint = did_you_mean(each.kind, kinds) or f"the kinds are {', '.join(kinds)}"
                message = f"the base cannot hold the kind {quote(each.kind)}"
                yield Diagnostic(Code.UNKNOWN_KIND, message, f"{field}.kind", hint)
        elif KINDS[each.kind].namespaced and each.namespace is None:
            yield Diagnostic(Code.FIELD_REQUIRED, f"is required for a {each.kind}", f"{field}.namespace")
        elif not KINDS[each.kind].namespaced and each.namespace is not None:
            message = f"a {each.kind} has no namespace"
            yield Diagnostic(Code.INVALID_VALUE, message, f"{field}.namespace", "remove it")
