"""The `varroa-gitops` command."""

import io
import sys

import typer

from gitops.cli import (
    authoring,
    clouds,
    control,
    environments,
    explain,
    gate,
    local,
    offline,
    plan,
    releases,
    setup,
    status,
)
from gitops.cli.options import Version
from gitops.lifetimes import tune_collector

# Typer's own tracebacks print local variables, which may hold secrets.
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for group in (
    offline,
    plan,
    authoring,
    setup,
    status,
    control,
    releases,
    explain,
    gate,
    environments,
    clouds,
    local,
):
    app.add_typer(group.app)


@app.callback()
def _root(version: Version = False) -> None:
    """Check a repo of Teams and Jenkins pod templates, and sync it into Kubernetes."""


def main() -> None:
    # What is rendered is UTF-8 whatever the locale, since kubectl and Jenkins read it so.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    tune_collector()
    app(prog_name="varroa-gitops")
