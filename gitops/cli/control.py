"""`approve`, `pause` and `resume`: where a person overrules the sync."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from gitops.cli.cluster_access import connected_repo, name_the_cluster, run_against_cluster, signed
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cluster.apis import CONFIG_REPO, TEAM
from gitops.cluster.overview import Overview
from gitops.features.delivery.actions import action, amend, edit
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.diagnostics import count, printable, quote, some
from gitops.model.held import deletions_among, in_words, is_loss, team_held_by
from gitops.model.live import approval_of, pause_of
from gitops.model.status import Pause
from gitops.objects import Json

app = typer.Typer()

TeamName = Annotated[str | None, typer.Argument(metavar="TEAM", help="One Team. Without it, the whole sync.")]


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
    """Show the deletions and losses of pod templates that are held, and let exactly those go ahead."""

    async def look(client: Client) -> Overview:
        await connected_repo(client)
        name_the_cluster(client.access)
        return await Overview.read(client)

    overview = run_against_cluster(look, kubeconfig, context)
    if not (held := overview.repo_status.get("heldDeletions")):
        print("no deletion is held")
        return
    versions = overview.repo_status.get("heldBy", [])
    if deletions := deletions_among(held):
        if versions:
            print(f"{'Versions' if versions[1:] else 'Version'} {some(versions)} removed these from git:")
        else:
            print(f"Commit {overview.repo_status['observedRevision'][:12]} does not have these:")
        for title in deletions:
            print(printable(f"  {title}{_consequence(title, overview.teams)}"))
        print("The Teams' own namespaces, and what people put in them, stay.")
    _print_losses(held)
    if dry_run:
        return
    only_deletes = deletions == held
    question = f"Delete {count(len(held), 'object')}?" if only_deletes else f"Approve {in_words(held)}?"
    if not yes and sys.stdin.isatty() and not typer.confirm(question):
        give_up("nothing was approved", code=FOUND_ERRORS)

    async def sign(client: Client) -> None:
        signature = Pause.read_back(await signed(client, ""))
        what = (
            "deletions"
            if only_deletes
            else "deletions and loss of pod templates"
            if deletions
            else "loss of pod templates"
        )
        entry = action("approval", f"Approved the held {what}", signature, some(versions))
        approval = {names.APPROVED_ANNOTATION: approval_of(held)}
        await _amend(client, None, lambda live: edit(live, approval, entry=entry))

    run_against_cluster(sign, kubeconfig, context)
    print(f"approved {in_words(held)}")


@app.command()
def pause(
    team: TeamName = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It shows in status.")] = "",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Stop syncing from git, or stop all changes to one Team."""
    run_against_cluster(lambda client: _set_paused(client, team, reason, is_paused=True), kubeconfig, context)
    print(f"paused Team {team}" if team else "paused the sync; Teams are still reconciled")


@app.command()
def resume(
    team: TeamName = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Undo a pause."""
    run_against_cluster(lambda client: _set_paused(client, team, "", is_paused=False), kubeconfig, context)
    print(f"resumed Team {team}" if team else "resumed the sync")


async def _set_paused(client: Client, team: str | None, reason: str, *, is_paused: bool) -> None:
    record = await signed(client, reason)
    kind, verb = ("pause", "Paused") if is_paused else ("resume", "Resumed")
    entry = action(kind, f"{verb} a Team" if team else f"{verb} the sync", Pause.read_back(record))

    def patch_for(live: Json) -> Json:
        was_paused = pause_of(live) if team else live["spec"].get("suspend")
        annotations = {names.PAUSED_ANNOTATION: record if is_paused else None}
        return edit(
            live,
            annotations,
            None if team else {"suspend": is_paused},
            entry if is_paused or was_paused else None,
        )

    await _amend(client, team, patch_for)


async def _amend(client: Client, team: str | None, patch_for: Callable[[Json], Json]) -> None:
    if team is None:
        await connected_repo(client)
        await amend(client, CONFIG_REPO, names.SINGLETON, patch_for)
    elif "/" in team or not team or not await amend(client, TEAM, team, patch_for):
        give_up(f"there is no Team {quote(team)}")


def _print_losses(held: list[str]) -> None:
    losses = [title for title in held if is_loss(title)]
    changes = [title for title in held if team_held_by(title) and not is_loss(title)]
    for heading, titles in (
        ("These Teams lose pod templates, for reasons that varroa-gitops check gives:", losses),
        ("These Teams lose none, and their changes wait for the same TeamPolicies or settings:", changes),
    ):
        if titles:
            print(heading, *(printable(f"  {title.partition(' ')[2]}") for title in titles), sep="\n")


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
