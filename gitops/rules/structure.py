"""What the API server checks before admission: unknown fields and types."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, Generic, NamedTuple, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gitops.model.base import Model, Resource, without_none
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, child, did_you_mean, some
from gitops.objects import Json, without_nulls
from gitops.yaml.scalars import type_name

# What the API server adds. `kubectl get -o yaml` writes these, and they mean nothing in a manifest.
_SERVER_METADATA = frozenset(
    {"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"}
    | {"deletionTimestamp", "deletionGracePeriodSeconds", "finalizers", "ownerReferences", "generateName"}
)
_EXPECTED = {
    "string_type": "a string",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a map",
    "model_type": "a map",
}
_MOST_FAULTS = 200


R = TypeVar("R", bound=Resource)


class Shaped(NamedTuple, Generic[R]):
    resource: R
    """The object without the fields that are at fault, so that the rules can check the rest."""
    faults: list[Diagnostic]
    dropped: list[str]
    """The paths of the known fields that were left out for holding the wrong type."""


def authored(manifest: Json) -> Json:
    """The part of an object that its author controls. A null counts as unset, as in the API server."""
    body = {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind", "status")}
    if isinstance(metadata := body.get("metadata"), dict):
        body["metadata"] = {key: value for key, value in metadata.items() if key not in _SERVER_METADATA}
    cleaned: Json = without_nulls(body)
    return cleaned


def shape(kind: type[R], manifest: Json) -> Shaped[R]:
    body = authored(manifest)
    try:
        return Shaped(kind.model_validate(body, strict=True, by_name=False), [], [])
    except ValidationError as error:
        details = error.errors(include_url=False)
    faults = [_explain(kind, detail) for detail in details[:_MOST_FAULTS]]
    dropped = []
    for detail in details:
        location = _enclosing_key(detail["loc"])
        _drop(body, location)
        if detail["type"] != "extra_forbidden":
            dropped.append(reduce(child, location, ""))
    return Shaped(kind.model_validate(body, strict=True, by_name=False), faults, dropped[:_MOST_FAULTS])


def _explain(kind: type[Resource], detail: ErrorDetails) -> Diagnostic:
    location, value = detail["loc"], detail["input"]
    field = reduce(child, location, "")
    if detail["type"] == "extra_forbidden":
        known = _fields_at(kind, location[:-1])
        hint = did_you_mean(str(location[-1]), known) or f"the fields here are {some(known, 20)}"
        return Diagnostic(Code.UNKNOWN_FIELD, "there is no such field", field, hint)
    expected = _EXPECTED.get(detail["type"], "of another type")
    hint_for_type = None
    if expected == "a string" and isinstance(value, int | float):
        hint_for_type = "put it in quotes; unquoted, kubectl reads yes, no, on, off and 1.10 as other types"
    elif expected == "a list":
        hint_for_type = "start each item on its own line with a dash"
    elif isinstance(value, str) and detail["type"] in ("int_type", "bool_type"):
        hint_for_type = "write it without quotes or units"
    return Diagnostic(Code.WRONG_TYPE, f"must be {expected}, but is {type_name(value)}", field, hint_for_type)


def _fields_at(model: type[Model], location: Sequence[str | int]) -> list[str]:
    for step in location:
        if isinstance(step, str):
            field = next(field for field in model.model_fields.values() if field.alias == step)
            annotation = without_none(field.annotation)
            model = get_args(annotation)[0] if get_origin(annotation) is list else annotation
    return [str(field.alias) for field in model.model_fields.values()]


def _enclosing_key(location: Sequence[str | int]) -> Sequence[str | int]:
    """Removing one item would renumber the rest of its list, so the whole list goes."""
    return _enclosing_key(location[:-1]) if isinstance(location[-1], int) else location


def _drop(value: Any, location: Sequence[str | int]) -> None:
    for step in location[:-1]:
        if isinstance(value, dict) and step not in value:
            return
        value = value[step]
    value.pop(location[-1], None)
