"""`status` and `sync`."""

import json
import re
import sys
import uuid
from typing import Annotated, NoReturn

import typer

from gitops.cli.cluster_access import connected_repo, run_against_cluster, watch_overview
from gitops.cli.exits import FINE, FOUND_ERRORS, give_up
from gitops.cli.member_access import run_about_team
from gitops.cli.options import Format, OutputFormat, Timeout
from gitops.cli.overview_text import print_overview, print_team
from gitops.cli.status_goal import Goal
from gitops.cluster.apis import CONFIG_REPO
from gitops.cluster.overview import Overview
from gitops.flags import Context, Kubeconfig, Namespace, seconds
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.diagnostics import did_you_mean, quote, some

app = typer.Typer()


@app.command()
def status(
    team: Annotated[str | None, typer.Argument(metavar="TEAM", help="Show this Team in full.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until it is Ready.")] = False,
    revision: Annotated[
        str | None, typer.Option(metavar="SHA", help="Count as Ready only once this commit is applied.")
    ] = None,
    loaded: Annotated[
        bool, typer.Option("--loaded", help="Count as Ready only once Jenkins runs the present files.")
    ] = False,
    timeout: Timeout = "5m",
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Show whether git and the cluster agree. Exits 1 unless all that it shows is Ready."""
    if revision is not None and not re.fullmatch(r"[0-9a-f]{7,64}", revision):
        give_up("--revision must be a commit id, or at least its first 7 digits")
    goal, patience = Goal(team, revision, loaded), seconds(timeout) if wait else 0

    async def work(client: Client) -> tuple[Overview, bool]:
        if wait:
            return await goal.wait(client, namespace, patience)
        overview = await Overview.read(client, namespace)
        return overview, goal.is_ready(overview)

    overview, is_reached = run_about_team(work, team, kubeconfig, context)
    found = None if team is None else overview.team(team) or _no_such_team(overview, team)
    if format is OutputFormat.JSON:
        stale = {"stale": overview.verdict.doubts}
        print(json.dumps(overview.summary_of(found) | stale if found else overview.to_json(), indent=2))
    elif found:
        print_team(overview, found)
    else:
        print_overview(overview, only_trouble=wait and not is_reached)
    if overview.evidence and overview.evidence.is_running is False:
        print(f"nobody renews the Lease {namespace}/{names.LEASE}; is --namespace right?", file=sys.stderr)
    if revision and not is_reached and not overview.has_applied(revision):
        print(f"commit {revision} has not been applied", file=sys.stderr)
    if behind := [f"{obj['kind']} {obj['metadata']['name']}" for obj in goal.not_loaded(overview)]:
        print(f"not loaded by Jenkins: {some(behind)}", file=sys.stderr)
    raise typer.Exit(FINE if is_reached else FOUND_ERRORS)


@app.command()
def sync(
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the result, and exit 1 unless it is Ready.")
    ] = False,
    timeout: Timeout = "5m",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Fetch from git now, without waiting for the next poll."""
    request, patience = uuid.uuid4().hex, seconds(timeout)

    def is_handled(overview: Overview) -> bool:
        return overview.has_handled(request)

    async def work(client: Client) -> Overview | None:
        if (await connected_repo(client))["spec"].get("suspend"):
            give_up("the sync is paused", "run varroa-gitops resume", FOUND_ERRORS)
        await client.patch(
            CONFIG_REPO, names.SINGLETON, {"metadata": {"annotations": {names.SYNC_ANNOTATION: request}}}
        )
        return await watch_overview(client, is_handled, patience, namespace) if wait else None

    if (overview := run_against_cluster(work, kubeconfig, context)) is None:
        print("sync requested")
        return
    if not is_handled(overview):
        give_up(f"the sync did not finish in {timeout}", "is the controller running?", FOUND_ERRORS)
    print_overview(overview)
    raise typer.Exit(FINE if overview.is_ready else FOUND_ERRORS)


def _no_such_team(overview: Overview, team: str) -> NoReturn:
    if blocked := overview.repo_status.get("blockedTeams", {}).get(team):
        message = f"Team {quote(team)} is blocked: {blocked.get('file')}:{blocked.get('line')}: {blocked['message']}"
        give_up(message, blocked.get("hint"), FOUND_ERRORS)
    give_up(
        f"there is no Team {quote(team)}", did_you_mean(team, (t["metadata"]["name"] for t in overview.teams))
    )
