"""The `varroa-gitops` command."""

import io
import sys

import typer

from gitops.cli.commands import LazyGroup
from gitops.flags import Version
from gitops.tuning import tune_process

# Typer's own tracebacks print local variables, which may hold secrets.
app = typer.Typer(
    cls=LazyGroup,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    epilog="For a command's options and an example, run: varroa-gitops COMMAND --help",
)


@app.callback()
def _root(version: Version = False) -> None:
    """Check a repo of Teams and Jenkins pod templates, and sync it into Kubernetes."""


def main() -> None:
    # Most of a short run goes on importing the command's module, which comes after this.
    tune_process()
    # What is rendered is UTF-8 whatever the locale, since kubectl and Jenkins read it so.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    app(prog_name="varroa-gitops")
