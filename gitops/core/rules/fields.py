"""The constraints that the models declare beside their fields."""

from collections.abc import Iterator
from typing import Any

from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic, child, did_you_mean, quote
from gitops.model import constraints
from gitops.model.base import Model, Resource
from gitops.model.constraints import AtMost, OneOf, Required, Unique, ValueConstraint


def metadata_is_valid(resource: Resource) -> Iterator[Diagnostic]:
    metadata = resource.metadata
    yield from _check(metadata.name, "metadata.name", [Required(), resource.name_format])
    if resource.namespaced:
        yield from _check(metadata.namespace, "metadata.namespace", [Required(), constraints.DNS_LABEL])
    for key, value in metadata.labels.items():
        yield from check_value(key, child("metadata.labels", key), constraints.LABEL_KEY)
        yield from check_value(value, child("metadata.labels", key), constraints.LABEL_VALUE)
    for key in metadata.annotations:
        yield from check_value(key.lower(), child("metadata.annotations", key), constraints.LABEL_KEY)


def fields_are_valid(model: Model, path: str = "") -> Iterator[Diagnostic]:
    for name, field in type(model).model_fields.items():
        value, where = getattr(model, name), child(path, str(field.alias))
        if field.metadata:
            yield from _check(value, where, field.metadata)
        if isinstance(value, Model):
            yield from fields_are_valid(value, where)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                if isinstance(item, Model):
                    yield from fields_are_valid(item, child(where, index))


def check_value(value: object, field: str, constraint: ValueConstraint) -> Iterator[Diagnostic]:
    if constraint.accepts(value):
        return
    if isinstance(constraint, constraints.Pattern) and constraint.may_be_secret:
        yield Diagnostic(Code.INVALID_VALUE, f"must be {constraint.allowed}", field)
    else:
        hint = did_you_mean(str(value), constraint.choices) if isinstance(constraint, OneOf) else None
        if isinstance(value, str) and constraint.accepts(near := _tidied(value)):
            hint = f"did you mean {quote(near)}?"
        yield Diagnostic(Code.INVALID_VALUE, f"{quote(value)} must be {constraint.allowed}", field, hint)


def no_repeats(values: list[str], field: str, key: str = "") -> Iterator[Diagnostic]:
    first: dict[str, int] = {}
    for index, value in enumerate(values):
        if value and first.setdefault(value, index) != index:
            where = child(field, index) + (f".{key}" if key else "")
            message = f"{quote(value)} is already at {child(field, first[value])}"
            yield Diagnostic(Code.DUPLICATE_VALUE, message, where, "remove or rename one")


def _check(value: Any, field: str, rules: list[Any]) -> Iterator[Diagnostic]:
    if value in (None, "", []) and Required() in rules:
        message = "must not be empty" if value == [] else "is required"
        yield Diagnostic(Code.FIELD_REQUIRED, message, field)
        return
    for rule in rules:
        if isinstance(rule, AtMost) and len(value or ()) > rule.items:
            yield Diagnostic(
                Code.TOO_MANY_ITEMS, f"has {len(value)} items; at most {rule.items} are allowed", field
            )
        elif isinstance(rule, Unique):
            yield from no_repeats(value, field)
        elif isinstance(rule, ValueConstraint) and value is not None:
            for where, item in _items(value, field):
                yield from check_value(item, where, rule)


def _items(value: Any, field: str) -> list[tuple[str, Any]]:
    if isinstance(value, list):
        return [(child(field, index), item) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return [(child(field, key), item) for key, item in value.items()]
    return [(field, value)]


def _tidied(text: str) -> str:
    return text.strip().lstrip("/").lower().replace("_", "-").replace(" ", "-")
