"""`approve`, `pause`, `resume`, `pin` and `unpin`: where a person overrules the sync."""

import sys
from typing import Annotated

import typer

from gitops.cli.cluster_access import connected_repo, run_against_cluster, signed
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cluster.apis import CONFIG_REPO, TEAM
from gitops.cluster.overview import Overview
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.constraints import GIT_REF
from gitops.model.diagnostics import count, printable, quote
from gitops.model.live import approval_of
from gitops.objects import Json

app = typer.Typer()

TeamName = Annotated[
    str | None, typer.Argument(metavar="[TEAM]", help="One Team. Without it, the whole sync.")
]


@app.command()
def approve(
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask. Only a terminal is ever asked.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and approve nothing.")
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Show the deletions that are held, and let exactly those go ahead."""

    async def look(client: Client) -> Overview:
        await connected_repo(client)
        return await Overview.read(client)

    overview = run_against_cluster(look, kubeconfig, context)
    if not (held := overview.repo_status.get("heldDeletions")):
        print("no deletion is held")
        return
    print(f"Commit {overview.repo_status['observedRevision'][:12]} deletes:")
    for title in held:
        print(printable(f"  {title}{_consequence(title, overview.teams)}"))
    print("The Teams' own namespaces, and what people put in them, stay.")
    if dry_run:
        return
    if not yes and sys.stdin.isatty() and not typer.confirm(f"Delete {count(len(held), 'object')}?"):
        give_up("nothing was approved", code=FOUND_ERRORS)
    patch = {"metadata": {"annotations": {names.APPROVED_ANNOTATION: approval_of(held)}}}
    run_against_cluster(lambda client: _patch(client, None, patch), kubeconfig, context)
    print(f"approved {count(len(held), 'deletion')}")


@app.command()
def pause(
    team: TeamName = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It shows in status.")] = "",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Stop syncing from git, or stop all changes to one Team."""

    async def work(client: Client) -> None:
        await _patch(client, team, _pausing(team, await signed(client, reason)))

    run_against_cluster(work, kubeconfig, context)
    print(f"paused Team {team}" if team else "paused the sync; Teams are still reconciled")


@app.command()
def resume(
    team: TeamName = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Undo a pause."""
    run_against_cluster(lambda client: _patch(client, team, _pausing(team, None)), kubeconfig, context)
    print(f"resumed Team {team}" if team else "resumed the sync")


@app.command()
def pin(
    ref: Annotated[str, typer.Argument(metavar="REF", help="A commit or a tag.")],
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Roll the cluster to a commit, and hold it there whatever is pushed."""
    if not GIT_REF.accepts(ref):
        give_up(f"{quote(ref)} must be {GIT_REF.allowed}")
    run_against_cluster(lambda client: _patch(client, None, {"spec": {"pin": ref}}), kubeconfig, context)
    print(f"pinned to {ref}; varroa-gitops unpin follows the branch again")


@app.command()
def unpin(
    kubeconfig: Kubeconfig = None, context: Context = None, namespace: Namespace = names.HOME_NAMESPACE
) -> None:
    """Follow the ConfigRepo's ref again."""
    run_against_cluster(lambda client: _patch(client, None, {"spec": {"pin": None}}), kubeconfig, context)
    print("unpinned")


def _pausing(team: str | None, record: str | None) -> Json:
    patch: Json = {"metadata": {"annotations": {names.PAUSED_ANNOTATION: record}}}
    return patch if team else patch | {"spec": {"suspend": record is not None}}


async def _patch(client: Client, team: str | None, patch: Json) -> None:
    if team is None:
        await connected_repo(client)
    elif "/" in team or not team or not await client.get(TEAM, team):
        give_up(f"there is no Team {quote(team)}")
    await client.patch(TEAM if team else CONFIG_REPO, team or names.SINGLETON, patch)


def _consequence(title: str, teams: list[Json]) -> str:
    kind, _, key = title.partition(" ")
    if kind == "Environment":
        return ": its namespace and all in it, unless that is kept"
    statuses = {team["metadata"]["name"]: team.get("status", {}) for team in teams}
    if kind == "Team" and (status := statuses.get(key)):
        jenkins = ", its Jenkins cloud and its agent pods" if status.get("agentNamespace") else ""
        return f": its access to {', '.join(status.get('namespaces', [])) or 'no namespace'}{jenkins}"
    seats = {
        name: [f"{s['namespace']}/{s['cell']}" for s in status.get("placement", [])]
        for name, status in statuses.items()
    }
    tenants = [name for name, cells in seats.items() if kind == "Cell" and key in cells]
    return f": hosts {', '.join(tenants)}" if tenants else ""
