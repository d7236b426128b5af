"""The reasons for skipping a pod template that show in the template alone."""

from typing import NamedTuple

from gitops.bundles.content import Entry
from gitops.bundles.variables import Leftover, leftovers, may_have_leftovers
from gitops.model.diagnostics import quote
from gitops.yaml.reader import first_line_key
from gitops.yaml.scalars import type_name


class Skip(NamedTuple):
    line: int
    reason: str
    hint: str | None


def first_skip(entry: Entry) -> Skip | None:
    """The first of rules 1 to 5 that hits."""
    value = entry.value
    if not isinstance(value, dict):
        return Skip(entry.line_of(), f"is not a map, but {type_name(value)}", "give it a name and containers")
    if may_have_leftovers(value) and (leftover := next(leftovers(value), None)):
        start = entry.lines.get(first_line_key(leftover.path))
        line = (
            start + leftover.lines_before if start and not leftover.in_key else entry.line_of(leftover.path)
        )
        return Skip(line, f"still holds {leftover}", _hint(leftover))
    if value.get("name") in (None, ""):
        reason = "has an empty name" if "name" in value else "has no name"
        return Skip(entry.line_of("name"), reason, "name it, as in name: golang")
    if not _is_string(entry, "name"):
        return Skip(entry.line_of("name"), "has a name that is not a string", "put the name in quotes")
    if value["name"] == "default":
        return Skip(entry.line_of("name"), "has the name of the built-in default template", "rename it")
    if "label" in value and not _is_string(entry, "label"):
        hint = "write the labels as one quoted string, with spaces between them"
        return Skip(entry.line_of("label"), "has a label that is not a string", hint)
    return None


def title(entry: Entry) -> str:
    named = isinstance(entry.value, dict) and _is_string(entry, "name") and entry.value["name"]
    return f"pod template {quote(entry.value['name'])}" if named else "the pod template"


def _is_string(entry: Entry, key: str) -> bool:
    return isinstance(entry.value.get(key), str) and key not in entry.not_strings


def _hint(leftover: Leftover) -> str:
    name = leftover.name
    if leftover.in_key:
        return "variables are not replaced in keys"
    if name in ("computer.jnlpmac", "computer.name"):
        return "remove args; inbound agent images read both values from JENKINS_SECRET and JENKINS_NAME"
    if not leftover.plain or not name:
        return "only ${name} is replaced, with no default or prefix; for a secret, use one of the tenant's credentials"
    if leftover.escaped or name.isupper():
        return f"write a shell variable as ${name}, or define a bundle variable in variables.yaml"
    return (
        f"define {name} in variables.yaml, or check its spelling (it is not replaced inside another variable)"
    )
