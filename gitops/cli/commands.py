"""The command groups, as one program."""

from collections.abc import Sequence
from importlib import import_module

import typer

from gitops.flags import Version

_GROUPS = (
    "offline",
    "plan",
    "authoring",
    "setup",
    "status",
    "control",
    "releases",
    "explain",
    "gate",
    "environments",
    "clouds",
    "cells",
    "local",
)


def _root(version: Version = False) -> None:
    """Check a repo of Teams and Jenkins pod templates, and sync it into Kubernetes."""


def program(groups: Sequence[str] = _GROUPS) -> typer.Typer:
    # Typer's own tracebacks print local variables, which may hold secrets.
    app = typer.Typer(callback=_root, no_args_is_help=True, pretty_exceptions_enable=False)
    for group in groups:
        app.add_typer(import_module(f"gitops.cli.{group}").app)
    return app
