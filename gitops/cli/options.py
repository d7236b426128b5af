"""The options that several commands share. Those that the webhook also takes are in `gitops.flags`."""

from typing import Annotated

import typer

Timeout = Annotated[str, typer.Option(metavar="DURATION", help="How long to wait.")]
