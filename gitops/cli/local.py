"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from gitops.cli.exits import give_up
from gitops.localcluster.demo import run_demo

app = typer.Typer()


@app.command()
def demo(
    once: Annotated[bool, typer.Option("--once", help="Exit once the repo is synced.")] = False,
    repo: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Sync this git repository's main branch, and give no tour."),
    ] = None,
) -> None:
    """Run the whole product on a throwaway local control plane, until Ctrl-C. It needs the extra `demo`."""
    if repo and not (repo / ".git").exists():
        give_up(f"{repo} is not the top of a git repository", "run git init there, and commit")
    raise typer.Exit(run_demo(once=once, own_repo=repo.absolute() if repo else None))
