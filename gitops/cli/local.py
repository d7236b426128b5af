"""`demo`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo(once: Annotated[bool, typer.Option("--once", help="Exit once the repo is synced.")] = False) -> None:
    """Run the whole product on a throwaway local control plane, until Ctrl-C."""
    from gitops.localcluster.demo import run_demo

    raise typer.Exit(run_demo(once=once))
