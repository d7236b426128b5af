"""`status` and `sync`."""

import json
import re
import sys
import uuid
from typing import Annotated, NoReturn

import typer

from gitops.cli.cluster_access import connected_repo, run_against_cluster, watch_overview
from gitops.cli.exits import FINE, FOUND_ERRORS, give_up
from gitops.cli.options import Format, OutputFormat, Timeout
from gitops.cli.overview_text import print_overview, print_team
from gitops.cluster.apis import CONFIG_REPO
from gitops.cluster.overview import Overview
from gitops.cluster.readiness import jenkins_of, loaded_of, readiness_of
from gitops.features.cells.loaded import ITEM_FAILED, RUNTIME_FAILED
from gitops.flags import Context, Kubeconfig, Namespace, seconds
from gitops.kube.client import Client
from gitops.kube.status import condition_of
from gitops.model import names
from gitops.model.diagnostics import did_you_mean, quote, some
from gitops.objects import Json

app = typer.Typer()


@app.command()
def status(
    team: Annotated[str | None, typer.Argument(metavar="[TEAM]", help="Show this Team in full.")] = None,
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
    patience = seconds(timeout) if wait else 0

    def not_loaded(overview: Overview) -> list[Json]:
        shown = filter(None, [overview.team(team)] if team else [*overview.cells, *overview.teams])
        return [obj for obj in shown if loaded and jenkins_of(obj)[0] not in ("loaded", "")]

    def is_ready(overview: Overview) -> bool:
        return is_applied(overview) and not not_loaded(overview)

    def is_applied(overview: Overview) -> bool:
        if team is None:
            return overview.is_ready and (revision is None or overview.has_applied(revision))
        # Another Team's fault keeps the commit from being applied whole, and is not this Team's concern.
        reached = (
            revision is None
            or overview.has_applied(revision)
            or (overview.has_released(revision) and not overview.is_catching_up)
        )
        return (
            reached
            and not overview.holds_back(team)
            and (found := overview.team(team)) is not None
            and readiness_of(found)[0]
        )

    def is_over(overview: Overview) -> bool:
        concerned = [overview.team(team)] if team else [overview.repo, *overview.teams]
        stalled = any(obj and condition_of(obj, "Stalled") for obj in concerned)
        if (
            team
            and overview.repo
            and (overview.holds_back(team) or not overview.has_released(revision or ""))
        ):
            stalled = stalled or bool(condition_of(overview.repo, "Stalled"))
        # A refused load is not among these, since it may be about the files before the last change.
        failed = any(
            loaded_of(obj)["reason"] in (ITEM_FAILED, RUNTIME_FAILED) for obj in not_loaded(overview)
        )
        stalled = stalled or (failed and is_applied(overview))
        return is_ready(overview) or (revision is not None and overview.has_observed(revision) and stalled)

    overview = run_against_cluster(
        lambda client: watch_overview(client, is_over, patience), kubeconfig, context
    )
    found = None if team is None else overview.team(team) or _no_such_team(overview, team)
    if format is OutputFormat.JSON:
        print(json.dumps(overview.summary_of(found) if found else overview.to_json(), indent=2))
    elif found:
        print_team(found)
    else:
        print_overview(overview)
    if revision and not is_ready(overview) and not overview.has_applied(revision):
        print(f"commit {revision} has not been applied", file=sys.stderr)
    if behind := [f"{obj['kind']} {obj['metadata']['name']}" for obj in not_loaded(overview)]:
        print(f"not loaded by Jenkins: {some(behind)}", file=sys.stderr)
    raise typer.Exit(FINE if is_ready(overview) else FOUND_ERRORS)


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
        return await watch_overview(client, is_handled, patience) if wait else None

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
