"""`cell verify`: testing the Jenkins behind a Cell."""

from typing import Annotated

import typer

from gitops.cli.cluster_access import run_against_cluster
from gitops.cli.exits import FINE, FOUND_ERRORS
from gitops.cli.known import cell_named
from gitops.cli.known_cluster import FromCluster
from gitops.cli.options import CellName, Timeout, text_option
from gitops.features.cells import verification
from gitops.features.cells.verify import FAIL
from gitops.flags import Context, Kubeconfig, Namespace, seconds
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.constraints import HTTP_URL
from gitops.model.diagnostics import printable

app = typer.Typer()


@app.command()
def verify(
    name: CellName,
    url: Annotated[
        str | None,
        text_option("URL", HTTP_URL, "Where to reach Jenkins from here. Defaults to the jenkinsUrl."),
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The tenant to build as. Defaults to the first active one."),
    ] = None,
    timeout: Timeout = "5m",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Test a running cell, with one throwaway build. Exits 1 if a step fails.

    It needs the right to read the Secrets in the Cell's namespace, and no account in Jenkins.
    """
    patience = seconds(timeout)
    found = cell_named(FromCluster(kubeconfig, context, namespace), name)[0]

    async def work(client: Client) -> bool:
        has_failed = False
        async for step in verification.verify(client, found, url or found.spec.jenkins_url, team, patience):
            fix = f"\n      fix: {step.fix}" if step.fix else ""
            print(f"{step.result}  {step.name}: {printable(step.detail)}{fix}", flush=True)
            has_failed |= step.result == FAIL
        return has_failed

    raise typer.Exit(FOUND_ERRORS if run_against_cluster(work, kubeconfig, context) else FINE)
