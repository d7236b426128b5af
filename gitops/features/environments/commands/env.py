"""`env start`, `env stop` and `env list`. A Team's developer can run them with no right outside its namespaces."""

import json
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli.cluster_access import run_against_cluster
from gitops.cli.exits import FOUND_ERRORS
from gitops.cli.options import Format, OutputFormat, Timeout
from gitops.cli.overview_text import print_table
from gitops.features.environments.commands import calls
from gitops.flags import Context, Kubeconfig, Namespace, seconds
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.diagnostics import printable
from gitops.objects import Json, key_of

app = typer.Typer(name="env", no_args_is_help=True, help="Start and stop a Team's environments.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Any text, such as a branch.")]
TeamName = Annotated[str, typer.Option(metavar="T", help="The Team.", show_default=False)]
Source = Annotated[
    str | None,
    typer.Option(
        "--in",
        metavar="NAMESPACE",
        help="The Team's namespace that holds the Environment, if it is not found.",
    ),
]
Text = Annotated[str | None, typer.Option(metavar="TEXT", help="For the template's variables.")]

# The API server grants no less.
_SHORTEST_TOKEN = 600


@app.command()
def start(
    name: Name,
    team: TeamName,
    template: Annotated[str | None, typer.Option(metavar="NAME", help="At first: default.")] = None,
    ttl: Annotated[str | None, typer.Option(metavar="DURATION", help="Stop it this long from now.")] = None,
    static: Annotated[
        bool | None, typer.Option(help="Keep its namespace when it stops.", show_default=False)
    ] = None,
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Where the application will be.")
    ] = None,
    project_id: Text = None,
    project_name: Text = None,
    project_path: Text = None,
    project_url: Text = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until it is Ready.")] = False,
    write_kubeconfig: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Wait, and write a kubeconfig for its namespace alone."),
    ] = None,
    token_life: Annotated[
        str, typer.Option(metavar="DURATION", help="How long that lasts; 10m at least.")
    ] = "1h",
    timeout: Timeout = "5m",
    source: Source = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Start an environment, or update one. An option that is left out keeps its value."""
    project = {"id": project_id, "name": project_name, "path": project_path, "url": project_url}
    given = {"template": template, "ttl": ttl, "static": static, "url": url, "project": _set(project) or None}
    patience, life = seconds(timeout), max(seconds(token_life, "--token-life"), _SHORTEST_TOKEN)
    if write_kubeconfig:
        calls.refuse_to_overwrite(write_kubeconfig)

    async def work(client: Client) -> None:
        live = await calls.start(
            client, await calls.locate(client, name, team, source), name, team, _set(given)
        )
        if not (wait or write_kubeconfig):
            print(f"asked for Environment {key_of(live)}")
            return
        status = await calls.until(client, live, ("Started",), patience)
        print(
            f"started in namespace {status['namespace']}"
            + f", until {status.get('expiresAt')}" * ("expiresAt" in status)
        )
        if write_kubeconfig:
            await calls.write_kubeconfig(client, status, write_kubeconfig, life)
            print(f"wrote {write_kubeconfig}")

    run_against_cluster(work, kubeconfig, context, refused=FOUND_ERRORS)


@app.command()
def stop(
    name: Name,
    team: TeamName,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until its namespace is gone, or kept.")] = False,
    delete: Annotated[
        bool, typer.Option("--delete", help="Delete the Environment too, as for a merged branch.")
    ] = False,
    timeout: Timeout = "5m",
    source: Source = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Stop an environment. That deletes its namespace and all in it, unless it is kept."""
    patience = seconds(timeout)

    async def work(client: Client) -> None:
        live = await calls.stop(client, await calls.locate(client, name, team, source), team)
        if wait:
            print(
                f"stopped: {(await calls.until(client, live, ('Stopped',), patience))['conditions'][0]['message']}"
            )
        else:
            print(f"asked Environment {key_of(live)} to stop")
        if delete:
            await calls.delete(client, live)

    run_against_cluster(work, kubeconfig, context, refused=FOUND_ERRORS)


@app.command("list")
def list_(
    team: Annotated[str | None, typer.Option(metavar="T", help="Only this Team's.")] = None,
    format: Format = OutputFormat.TEXT,
    source: Source = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """List environments."""
    found = run_against_cluster(
        lambda client: calls.listed(client, team, source), kubeconfig, context, refused=FOUND_ERRORS
    )
    rows = [calls.summary(live) for live in found]
    if format is OutputFormat.JSON:
        print(json.dumps({"environments": rows}, indent=2))
    elif rows:
        columns = {
            "NAME": "name",
            "ASKED AS": "displayName",
            "TEAM": "team",
            "STATE": "reason",
            "NAMESPACE": "namespace",
        }
        columns |= {"EXPIRES": "expiresAt", "URL": "url"}
        print_table(list(columns), [[row[key] for key in columns.values()] for row in rows])
    else:
        print(printable(f"Team {team} has no environment" if team else "there is no environment"))


def _set(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}
