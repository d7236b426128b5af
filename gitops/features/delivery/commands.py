"""`promote` and `history`."""

import json
import sys
import time
import uuid
from typing import Annotated

import typer

from gitops.cli.cluster_access import connected_repo, run_against_cluster, signed, watch_overview
from gitops.cli.diff import print_diff
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cli.options import Format, OutputFormat
from gitops.cluster.apis import CONFIG_REPO
from gitops.features.delivery.actions import action, amend, edit
from gitops.features.delivery.entries import Entry, Journal, timeline
from gitops.features.delivery.input_log import InputLog
from gitops.features.delivery.pins import git_name
from gitops.features.delivery.releases import History
from gitops.features.delivery.stored_logs import read_log
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.constraints import GIT_REF
from gitops.model.diagnostics import printable, quote, some
from gitops.model.held import team_held_by
from gitops.model.status import Pause
from gitops.objects import annotations_of

app = typer.Typer()

_ANSWER_SECONDS = 15
_MOST_LISTED = 20
_RELEASE_KEYS = {"version", "revision", "author", "subject", "committed", "released", "changes"}


@app.command()
def promote(
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help="Defaults to the ConfigRepo's ref, as it is now.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what it would change, as diff does, and promote nothing.")
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Release a commit, when the trigger is manual. It still has to pass the required checks."""
    if ref is not None and not GIT_REF.accepts(ref):
        give_up(f"{quote(ref)} must be {GIT_REF.allowed}")
    if dry_run:
        print_diff(None, ref and git_name(ref), OutputFormat.TEXT, kubeconfig, context, namespace)
        print("nothing was promoted")
        return

    async def work(client: Client) -> None:
        spec = (await connected_repo(client))["spec"]
        if spec["trigger"] != "manual":
            give_up(
                "every commit is released by itself",
                "set the ConfigRepo's spec.trigger to manual",
                FOUND_ERRORS,
            )
        if spec.get("pin") or spec["suspend"]:
            give_up("the sync is pinned or paused", "run varroa-gitops unpin or resume first", FOUND_ERRORS)
        wanted, request = git_name(ref) if ref else spec["ref"], uuid.uuid4().hex
        annotations = {names.PROMOTE_ANNOTATION: wanted, names.SYNC_ANNOTATION: request}
        annotations[names.PROMOTED_ANNOTATION] = signature = await signed(client, "")
        asked = time.time()
        await client.patch(CONFIG_REPO, names.SINGLETON, {"metadata": {"annotations": annotations}})
        overview = await watch_overview(
            client, lambda overview: overview.has_handled(request), _ANSWER_SECONDS
        )
        outcome = annotations_of(overview.repo).get(names.PROMOTE_ANNOTATION, "") if overview.repo else ""
        if outcome.startswith(names.PROMOTION_FAILED):
            give_up(
                f"{wanted} was not promoted: {outcome.removeprefix(names.PROMOTION_FAILED)}",
                code=FOUND_ERRORS,
            )
        if not overview.has_handled(request):
            text = f"Asked for {wanted} to be promoted"
            print(f"asked for {wanted} to be promoted; the controller has not answered yet")
        else:
            commit = (outcome or overview.repo_status.get("releasedRevision", ""))[:12]
            text = f"Promoted commit {commit}"
            print(f"promoted commit {commit}")
        entry = action("promotion", text, Pause.read_back(signature)).model_copy(update={"order": asked})
        await amend(client, CONFIG_REPO, names.SINGLETON, lambda live: edit(live, {}, entry=entry))
        print("\nNext: varroa-gitops status --wait")

    run_against_cluster(work, kubeconfig, context)


@app.command()
def history(
    team: Annotated[
        str | None, typer.Argument(metavar="TEAM", help="Only what concerns it, or the whole sync.")
    ] = None,
    format: Format = OutputFormat.TEXT,
    full: Annotated[bool, typer.Option("--full", help="Name every object of a long list.")] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """List releases, Teams' pushes, holds, approvals, pauses, pins and moves, newest first, with who and when."""

    async def read(client: Client) -> tuple[History | str, Journal | str, InputLog | str]:
        return (
            await read_log(client, f"{namespace}/{names.RELEASES}", History, is_needed=True),
            await read_log(client, f"{namespace}/{names.JOURNAL}", Journal),
            await read_log(client, f"{namespace}/{names.INPUTS}", InputLog),
        )

    hint = "a Team's member finds its history on the dashboard; this command takes the role varroa-operator"
    log, journal, inputs = run_against_cluster(read, kubeconfig, context, if_forbidden=hint)
    if isinstance(log, str):
        give_up(log)
    if isinstance(journal, str):
        print(printable(f"warning: only releases are listed: {journal}"), file=sys.stderr)
        journal = Journal()
    if isinstance(inputs, str):
        print(
            printable(f"warning: pushes to Teams' own repositories are left out: {inputs}"), file=sys.stderr
        )
        inputs = InputLog()
    title = None if team is None else f"Team {team}"
    releases = [each for each in log.releases if title is None or title in each.changes]
    entries = list(
        filter(
            None,
            (
                each.about(lambda its: title in (None, its, f"Team {team_held_by(its)}"))
                for each in timeline(log, journal, inputs.entries)
            ),
        )
    )
    if format is OutputFormat.JSON:
        found = {
            "releases": [each.model_dump(include=_RELEASE_KEYS) for each in releases],
            "journal": [each.model_dump(exclude={"order"}) for each in entries],
        }
        print(json.dumps(found, indent=2))
        return
    for entry in entries:
        _print_entry(entry, sys.maxsize if full else _MOST_LISTED)
    if not releases:
        print(f"no release has changed Team {quote(team)}" if team else "there is no release yet")


def _print_entry(entry: Entry, most: int) -> None:
    said = ": ".join(filter(None, [entry.by, entry.text, entry.detail]))
    print(printable(f"{entry.version or '-':14}  {entry.at}  {said}"))
    groups = list(entry.groups.items())
    for outcome, titles in groups[:most]:
        parts = [outcome, some(titles, most)] if entry.lists_changes else [some(titles, most), outcome]
        print(printable(f"  {': '.join(filter(None, parts))}"))
    if rest := sum(len(titles) for _, titles in groups[most:]):
        print(f"  and {rest} more")
