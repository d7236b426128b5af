"""`promote` and `history`."""

import json
import uuid
from typing import Annotated

import typer

from gitops.cli.cluster_access import connected_repo, run_against_cluster, signed, watch_overview
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cli.options import Format, OutputFormat
from gitops.cluster.apis import CONFIG_REPO
from gitops.cluster.stored_content import unpack
from gitops.features.delivery.actions import action, amend, edit
from gitops.features.delivery.pins import git_name
from gitops.features.delivery.releases import History
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.kube.apis import CONFIG_MAP
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.constraints import GIT_REF
from gitops.model.diagnostics import printable, quote, some
from gitops.model.status import Pause
from gitops.objects import annotations_of

app = typer.Typer()

_ANSWER_SECONDS = 15
_RELEASE_KEYS = {"version", "revision", "author", "subject", "committed", "released", "changes"}


@app.command()
def promote(
    ref: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="Defaults to the ConfigRepo's ref, as it is now.")
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Release a commit, when the trigger is manual. It still has to pass the required checks."""
    if ref is not None and not GIT_REF.accepts(ref):
        give_up(f"{quote(ref)} must be {GIT_REF.allowed}")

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
        entry = action("promotion", text, Pause.read_back(signature))
        await amend(client, CONFIG_REPO, names.SINGLETON, lambda live: edit(live, {}, entry=entry))
        print("\nNext: varroa-gitops status --wait")

    run_against_cluster(work, kubeconfig, context)


@app.command()
def history(
    team: Annotated[
        str | None, typer.Argument(metavar="[TEAM]", help="Only the releases that changed it.")
    ] = None,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """List the last 100 releases, newest first."""
    stored = run_against_cluster(
        lambda client: client.get(CONFIG_MAP, f"{namespace}/{names.RELEASES}"), kubeconfig, context
    )
    if (found := unpack(History, stored) if stored else History()) is None:
        give_up(f"the ConfigMap {namespace}/{names.RELEASES} is damaged")
    releases = [each for each in found.releases if team is None or f"Team {team}" in each.changes]
    if format is OutputFormat.JSON:
        print(
            json.dumps({"releases": [each.model_dump(include=_RELEASE_KEYS) for each in releases]}, indent=2)
        )
        return
    for release in releases:
        print(printable(f"{release.version}  {release.released}  {release.author}: {release.subject}"))
        for outcome in ("removed", "added", "changed"):
            shown = [
                title
                for title, done in release.changes.items()
                if done == outcome and (not team or title == f"Team {team}")
            ]
            if shown:
                print(f"  {outcome}: {some(shown, 20)}")
    if not releases:
        print(f"no release has changed Team {quote(team)}" if team else "there is no release yet")
