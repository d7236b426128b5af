"""`schema`: the manifests' JSON Schema."""

import json
from typing import Annotated

import typer

from gitops.cli.exits import give_up
from gitops.model.diagnostics import did_you_mean, quote, some
from gitops.model.json_schema import json_schema
from gitops.rules.overlays import authored_kinds

app = typer.Typer()


@app.command()
def schema(
    kind: Annotated[str | None, typer.Argument(metavar="KIND", help="Only this kind.")] = None,
) -> None:
    """Print JSON Schema for the manifests, for an editor."""
    kinds = authored_kinds()
    chosen = [model for name, model in kinds.items() if kind is None or kind.lower() == name.lower()]
    if not chosen:
        give_up(f"there is no kind {quote(kind)}", did_you_mean(str(kind), kinds) or some(list(kinds)))
    print(json.dumps(json_schema(chosen), indent=2))
