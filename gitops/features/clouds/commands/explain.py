"""`explain cloud`: which shared cloud serves a label."""

from typing import Annotated

import typer

from gitops.cli.answers import print_answer
from gitops.cli.known import cell_named, known_from
from gitops.cli.options import CellName, Format, OutputFormat, OverlayName, Repo
from gitops.features.clouds.offers import serving
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.model import names

app = typer.Typer()


@app.command()
def cloud(
    cell: CellName,
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The agent label that a build asks for.")],
    team: Annotated[
        str | None,
        typer.Option(metavar="T", help="The tenant whose build it is. A member has to name theirs."),
    ] = None,
    repo: Repo = None,
    overlay: OverlayName = None,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Which shared cloud would serve a label on a cell. It exits 0 whether or not one would."""
    known = known_from(repo, kubeconfig, context, namespace, team, overlay=overlay)
    answer = serving(*cell_named(known, cell), label, team, known.clouds())
    verdict = f"{answer.cloud}, with the template {answer.template}" if answer.cloud else "none"
    lines = [f"{verdict}: {answer.reason}", *(f"  {name} {how}" for name, how in answer.considered.items())]
    print_answer(format, answer._asdict(), lines)
