"""The constraints that the models declare beside their fields."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from gitops.bundles.jenkins_text import XML_HINT, xml_faults
from gitops.model import constraints, names
from gitops.model.base import Model, Resource, Subject
from gitops.model.codes import Code
from gitops.model.constraints import AtMost, OneOf, Required, Unique, ValueConstraint, has
from gitops.model.diagnostics import Diagnostic, child, did_you_mean, quote
from gitops.model.git_urls import parse_git_url
from gitops.model.team_policy import Requirement, ScopeRequirement, TeamSelector
from gitops.objects import Json

_REQUIRED, _NEVER = Required(), object()
_VARIABLE = constraints.Pattern(r"[\w.-]{1,60}", "a name of at most 60 letters, digits, dots, - and _")


def metadata_is_valid(resource: Resource) -> Iterator[Diagnostic]:
    metadata = resource.metadata
    yield from _check(metadata.name, "metadata.name", [_REQUIRED, resource.name_format])
    if resource.namespaced:
        yield from _check(metadata.namespace, "metadata.namespace", [_REQUIRED, constraints.DNS_LABEL])
    for key, value in metadata.labels.items():
        yield from check_value(key, child("metadata.labels", key), constraints.LABEL_KEY)
        yield from check_value(value, child("metadata.labels", key), constraints.LABEL_VALUE)
    for key in metadata.annotations:
        yield from check_value(key.lower(), child("metadata.annotations", key), constraints.LABEL_KEY)


def fields_are_valid(model: Model, path: str = "") -> Iterator[Diagnostic]:
    values = model.__dict__
    for name, alias, rules, default in _plan_for(type(model)):
        value = values[name]
        if value == default:
            continue
        if rules:
            yield from _check(value, child(path, alias), rules)
        if type(value) is list:
            for index, item in enumerate(value):
                if isinstance(item, Model):
                    yield from fields_are_valid(item, child(child(path, alias), index))
        elif type(value) not in (str, int, bool, dict) and value is not None:
            yield from fields_are_valid(value, child(path, alias))


def text_fits_xml(manifest: Json) -> Iterator[Diagnostic]:
    for field, message in xml_faults(manifest.get("spec"), "spec"):
        yield Diagnostic(Code.INVALID_VALUE, message, field, XML_HINT)


@cache
def _plan_for(model: type[Model]) -> list[tuple[str, str, list[Any], object]]:
    """Each field with its constraints, and with its default if that needs no check. A factory's is always checked."""
    return [
        (name, str(field.alias), field.metadata, _NEVER if may_fail else field.default)
        for name, field in model.model_fields.items()
        for may_fail in [has(Required, field.metadata) or isinstance(field.default, Model)]
    ]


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
    if value in (None, "", []) and has(Required, rules):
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
                if not rule.accepts(item):
                    yield from check_value(item, where, rule)


def _items(value: Any, field: str) -> list[tuple[str, Any]]:
    if isinstance(value, list):
        return [(child(field, index), item) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return [(child(field, key), item) for key, item in value.items()]
    return [(field, value)]


def _tidied(text: str) -> str:
    return text.strip().lstrip("/").lower().replace("_", "-").replace(" ", "-")


def check_git_url(text: str, field: str, schemes: tuple[str, ...]) -> Iterator[Diagnostic]:
    # The URL is never quoted back, since it may hold a password.
    url = parse_git_url(text)
    if url and url.has_secret:
        hint = "remove the part up to the @; a password or token goes in a Secret that secretRef names"
        yield Diagnostic(Code.INVALID_VALUE, "must not hold credentials", field, hint)
    elif not url or url.scheme not in schemes:
        path = ", or an absolute path" if "file" in schemes else ""
        yield Diagnostic(Code.INVALID_VALUE, f"must be an {' or '.join(schemes)} URL{path}", field)


def check_selector(selector: TeamSelector, field: str) -> Iterator[Diagnostic]:
    for key in selector.match_labels:
        yield from check_value(key, child(f"{field}.matchLabels", key), constraints.LABEL_KEY)
    yield from values_suit_operators(selector.match_expressions, f"{field}.matchExpressions")


def values_suit_operators(
    requirements: Sequence[Requirement | ScopeRequirement], field: str
) -> Iterator[Diagnostic]:
    for index, each in enumerate(requirements):
        if each.operator in ("In", "NotIn") and not each.values:
            yield Diagnostic(
                Code.FIELD_REQUIRED, f"is required with {each.operator}", f"{field}[{index}].values"
            )
        elif each.operator in ("Exists", "DoesNotExist") and each.values:
            yield Diagnostic(
                Code.INVALID_VALUE, f"must be empty with {each.operator}", f"{field}[{index}].values"
            )


def variables_are_usable(variables: Iterable[str], field: str) -> Iterator[Diagnostic]:
    """Of those that hold across bundles."""
    for name in variables:
        yield from check_value(name, child(field, name), _VARIABLE)
        if name in (names.TEAM_VARIABLE, names.NAMESPACE_VARIABLE):
            message = "is a built-in variable, which is set for each Team"
            yield Diagnostic(Code.NAME_RESERVED, message, child(field, name), "remove or rename it")


def subjects_are_not_system(subjects: list[Subject], field: str) -> Iterator[Diagnostic]:
    for index, subject in enumerate(subjects):
        yield from is_not_system(subject.name, f"{child(field, index)}.name")


def is_not_system(name: str, field: str) -> Iterator[Diagnostic]:
    if name.startswith("system:"):
        message = f"{quote(name)} is one of Kubernetes's own identities"
        yield Diagnostic(Code.NAME_RESERVED, message, field, "name a user or group of your identity provider")
