"""The options that several commands share. Those that the webhook also takes are in `gitops.flags`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gitops.model.constraints import Pattern

Timeout = Annotated[str, typer.Option(metavar="DURATION", help="How long to wait.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The config repo.", show_default=False)]
Fetch = Annotated[bool, typer.Option("--fetch", help="Also read the bundles that are in other repositories.")]
CellName = Annotated[str, typer.Argument(metavar="CELL", help="Its name, or NAMESPACE/NAME.")]
Repo = Annotated[Path | None, typer.Option(metavar="DIR", help="Answer offline, from this config repo.")]
OverlayName = Annotated[
    str | None,
    typer.Option("--overlay", metavar="NAME", help="Read the repo with this overlay, and not as the base."),
]
EachOverlay = Annotated[
    str | None,
    typer.Option(
        "--overlay", metavar="NAME", help="Only this overlay. Without it: the base and every overlay."
    ),
]


class OutputFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


Format = Annotated[OutputFormat, typer.Option(help="How to print it.")]


def text_option(metavar: str, pattern: Pattern, help: str) -> object:
    """An option whose value has to match the pattern."""

    def check(value: str | None) -> str | None:
        # The value is not quoted, since a URL may hold a password.
        if value is not None and not pattern.accepts(value):
            raise typer.BadParameter(f"must be {pattern.allowed}")
        return value

    return typer.Option(metavar=metavar, help=help, callback=check)
