"""Each feature has a folder here, whose `__init__.py` says what it adds. Nothing else names its parts.

Parts are named and not imported, so that each program loads only the kind of part that it needs.
"""

from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

FEATURES = (
    "teams",
    "bundles",
    "cells",
    "settings",
    "delivery",
    "builds",
    "environments",
    "clouds",
    "notifications",
    "policies",
    "agents",
    "history",
)


class Feature(NamedTuple):
    """Each part is given as `module:name`, of a module in the feature's folder."""

    kinds: Mapping[str, str] = {}
    """By the name of a kind, its `Kind`."""
    reconcilers: Sequence[str] = ()
    """Each is a class that takes the controller's `Context`."""
    commands: Mapping[str, str] = {}
    """By a command's name, a Typer that has that command, or is the group of that name."""


def _features() -> Iterator[tuple[str, Feature]]:
    return ((f"{__name__}.{name}", resolve_name(f"{__name__}.{name}:FEATURE")) for name in FEATURES)


def kinds() -> dict[str, str]:
    return {
        name: f"{package}.{part}" for package, feature in _features() for name, part in feature.kinds.items()
    }


def reconcilers() -> list[str]:
    return [f"{package}.{part}" for package, feature in _features() for part in feature.reconcilers]


def commands() -> dict[str, str]:
    return {
        name: f"{package}.{part}"
        for package, feature in _features()
        for name, part in feature.commands.items()
    }
