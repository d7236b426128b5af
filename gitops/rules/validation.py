"""The one validator. Errors come from here alone, so every caller gives the same verdict."""

from typing import TypeVar

from gitops.model.base import Resource
from gitops.model.diagnostics import Diagnostic, Findings, is_within
from gitops.objects import Json
from gitops.rules import fields, size
from gitops.rules.facts import Facts
from gitops.rules.kind import Rule
from gitops.rules.kinds import definition
from gitops.rules.structure import shape

R = TypeVar("R", bound=Resource)


def read(kind: type[R], manifest: Json) -> tuple[R, list[Diagnostic]]:
    """The object, as far as it can be read, and the faults that show in it alone."""
    resource, misshapen, dropped = shape(kind, manifest)
    faults = Findings()
    faults.take([*misshapen, *size.can_be_stored(resource, manifest)])
    rules: list[Rule] = [fields.metadata_is_valid, fields.fields_are_valid, *definition(kind.__name__).rules]
    found = (fault for rule in rules for fault in rule(resource))
    # A field that was dropped for its type would be reported again as missing.
    faults.take(f for f in found if not any(is_within(f.field, path) for path in dropped))
    if definition(kind.__name__).reaches_jenkins:
        # Most fields have a format that has already refused such text.
        at_fault = {fault.field for fault in faults}
        faults.take(fault for fault in fields.text_fits_xml(manifest) if fault.field not in at_fault)
    return resource, list(faults)


def conflicts(resource: Resource, facts: Facts) -> list[Diagnostic]:
    """The faults that come from the rest of the platform."""
    return [
        fault for rule in definition(type(resource).__name__).conflicts for fault in rule(resource, facts)
    ]


def cautions(resource: Resource, facts: Facts) -> list[Diagnostic]:
    """The warnings about a valid object. A Team's come with its assessment."""
    return [
        warning for rule in definition(type(resource).__name__).cautions for warning in rule(resource, facts)
    ]
