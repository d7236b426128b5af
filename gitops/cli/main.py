"""The `varroa-gitops` command."""

import io
import sys

from gitops.lifetimes import tune_collector


def main() -> None:
    # Most of a short run goes on imports, so they come after this.
    tune_collector()
    from gitops.cli.commands import program

    # What is rendered is UTF-8 whatever the locale, since kubectl and Jenkins read it so.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # `check` runs before every commit, and need not wait for the other commands to be built.
    app = program(["offline"]) if sys.argv[1:2] == ["check"] else program()
    app(prog_name="varroa-gitops")


def __getattr__(name: str) -> object:
    """`app` is the whole program, built only for whoever imports it."""
    if name != "app":
        raise AttributeError(name)
    from gitops.cli.commands import program

    return program()
