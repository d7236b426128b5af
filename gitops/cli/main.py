"""The `varroa-gitops` command."""

import io
import sys
from typing import Annotated

import typer

from gitops import __version__
from gitops.cli import offline

# Typer's own tracebacks print local variables, which may hold secrets.
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for group in (offline,):
    app.add_typer(group.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"varroa-gitops {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Check a repo of Teams and Jenkins pod templates, and sync it into Kubernetes."""


def main() -> None:
    # What is rendered is UTF-8 whatever the locale, since kubectl and Jenkins read it so.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    app(prog_name="varroa-gitops")
