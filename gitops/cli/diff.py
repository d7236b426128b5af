"""`diff`."""

import itertools
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli.cluster_access import connected_repo, run_against_cluster
from gitops.cli.exits import FINE, FOUND_ERRORS, give_up
from gitops.cli.options import Fetch, Format, OutputFormat, text_option
from gitops.cli.working_tree import fetch_remotes, snapshot_of
from gitops.cluster.apis import OURS
from gitops.cluster.state import ClusterState
from gitops.flags import Context, Kubeconfig, Namespace
from gitops.kube import apis
from gitops.kube.client import Client
from gitops.kube.informer import Informer
from gitops.model import names
from gitops.model.constraints import GIT_REF
from gitops.model.diagnostics import count, did_you_mean, printable, quote, some
from gitops.model.snapshot import Snapshot
from gitops.model.team import Team
from gitops.objects import Json
from gitops.repo.overlays import with_overlay
from gitops.repo.repository import read_repository
from gitops.scratch import scratch_folder
from gitops.source.errors import SourceError
from gitops.source.git_cache import GitCache
from gitops.sync.decide import decide
from gitops.sync.differences import Difference, differences

app = typer.Typer()

_OF_POLICIES = (apis.RESOURCE_QUOTA, apis.LIMIT_RANGE, apis.NETWORK_POLICY)
_GENERATED = (
    *(apis.ROLE, apis.ROLE_BINDING, apis.CLUSTER_ROLE, apis.CLUSTER_ROLE_BINDING),
    *(apis.SERVICE_ACCOUNT, apis.CONFIG_MAP),
)


@app.command()
def diff(
    team: Annotated[str | None, typer.Argument(metavar="TEAM", help="Only what is this Team's.")] = None,
    ref: Annotated[str | None, text_option("REF", GIT_REF, "Defaults to the ConfigRepo's ref.")] = None,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Read this folder, and fetch nothing.")
    ] = None,
    overlay: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Defaults to the ConfigRepo's. An empty name is the base."),
    ] = None,
    fetch: Fetch = False,
    format: Format = OutputFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Show how the cluster differs from git, field by field. Exits 1 if it does."""
    if ref and repo:
        give_up("pass either --ref or --repo")
    differs = print_diff(
        team, repo or ref, format, kubeconfig, context, namespace, fetch=fetch, overlay=overlay
    )
    raise typer.Exit(FOUND_ERRORS if differs else FINE)


def print_diff(
    team: str | None,
    source: Path | str | None,
    format: OutputFormat,
    kubeconfig: Path | None,
    context: str | None,
    home: str,
    *,
    fetch: bool = False,
    overlay: str | None = None,
) -> bool:
    """Whether they differ. `source` is a folder or a ref."""

    async def read(client: Client) -> tuple[Json, ClusterState, dict[str, Informer]]:
        connected, state = await connected_repo(client), ClusterState(client, home)
        caches = {api.kind: Informer(client, api, selector=OURS) for api in (*_GENERATED, *_OF_POLICIES)}
        for cache in state.informers:
            await cache.fill()
        # Without a policy, nobody needs the right to list what only policies generate.
        for cache in caches.values():
            if cache.api in _GENERATED or state.caches["TeamPolicy"].objects:
                await cache.fill()
        return connected["spec"], state, caches | {"Namespace": state.namespaces}

    hint = "a Team's member can run status TEAM; comparing takes the right to list objects in every namespace"
    spec, state, caches = run_against_cluster(read, kubeconfig, context, if_forbidden=hint)
    snapshot = snapshot_of(source) if isinstance(source, Path) else _fetched(spec, source or spec["ref"])
    overlay = spec.get("overlay") if overlay is None else overlay or None
    repository, present = with_overlay(read_repository(snapshot), overlay), state.copy()
    known = {*repository.keys_of(Team), *present.objects["Team"]}
    if team is not None and team not in known and not repository.unreadable:
        give_up(f"there is no Team {quote(team)}, in git or in the cluster", did_you_mean(team, known))
    plan = decide(repository, present, fetch_remotes([repository], present) if fetch else {})
    found = differences(plan, state, lambda kind, key: caches[kind].get(key), team)
    blocked = (fault for faults in plan.holds.blocked.values() for fault in faults)
    errors = [
        *repository.unreadable,
        *(each for each in (*blocked, *plan.contents.faults) if team in (None, each.team) or not each.team),
    ]
    unread = (
        []
        if fetch
        else sorted(
            key for key in plan.contents.with_remotes if team in (None, state.holder(key.partition("/")[0]))
        )
    )

    if format is OutputFormat.JSON:
        answer = {
            "revision": snapshot.revision,
            "differences": [each.model_dump(mode="json") for each in found],
            "errors": [each.to_notice().to_json() for each in errors],
            "notCompared": unread,
        }
        print(json.dumps(answer, indent=2))
    else:
        _print_text(found)
        for error in errors:
            print(printable(f"error: {error.text}"))
        for key in unread:
            for each in state.inputs(key) or ():
                if each.remark:
                    print(printable(f"ComposedBundle {key}: {each.repo_url}: {each.remark}"))
        where = f"version {snapshot.commit.version}" if snapshot.commit else str(source)
        print(f"{count(len(found), 'difference')} between the cluster and {where}")
    if unread:
        print(f"not compared, without --fetch: the bundles {some(unread)}", file=sys.stderr)
    return bool(found or errors)


def _fetched(spec: Json, ref: str) -> Snapshot:
    with scratch_folder("fetch") as scratch:
        try:
            return GitCache(Path(scratch, "clone"), spec["url"], as_user=True).fetch(ref, spec["path"])
        except SourceError as error:
            give_up(str(error), "git is read with your own credentials; or pass --repo with a checkout")


def _print_text(found: list[Difference]) -> None:
    for title, its in itertools.groupby(found, lambda each: each.object):
        print(printable(title))
        for each in its:
            if each.field is None:
                print(f"  is only in {'the cluster' if each.live else 'git'}")
                continue
            print(printable(f"  {each.field}"))
            for side, value in (("cluster", each.live), ("git", each.git)):
                shown = "(absent)" if value is None else json.dumps(value, ensure_ascii=False, default=str)
                print(printable(f"    {side + ':':<9}{shown}"))
        print()
