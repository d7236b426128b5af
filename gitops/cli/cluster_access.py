"""Running a command against a cluster. It loads the Kubernetes client, so no offline command imports it."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from gitops.cli.exits import COULD_NOT_RUN, FOUND_ERRORS, give_up
from gitops.cli.progress import progress
from gitops.cluster.apis import CONFIG_REPO
from gitops.cluster.overview import Overview
from gitops.cluster.readiness import readiness_of
from gitops.event_loop import run_loop
from gitops.kube.apis import SELF_SUBJECT_REVIEW
from gitops.kube.client import Client, connect_to
from gitops.kube.errors import ApiError, NotConfigured
from gitops.kube.kubeconfig import Access, find_access
from gitops.kube.status import timestamp
from gitops.model import names
from gitops.model.diagnostics import count, printable
from gitops.model.status import Pause
from gitops.objects import Json

T = TypeVar("T")

_POLL_SECONDS = 0.25


# A command that asks before it writes connects twice, and must reach the same cluster both times.
_access = cache(find_access)


@cache
def name_the_cluster(access: Access) -> None:
    """Once, and on standard error, which no script parses."""
    print(printable(f"cluster: {access}"), file=sys.stderr, flush=True)


def run_against_cluster(
    work: Callable[[Client], Awaitable[T]],
    kubeconfig: Path | None,
    context: str | None,
    manager: str = names.CLI_FIELD_MANAGER,
    *,
    refused: int = COULD_NOT_RUN,
    if_forbidden: str | None = None,
) -> T:
    """`refused` is the exit code for a request that the server answers with an error. `if_forbidden` is a hint."""

    async def connected() -> T:
        async with connect_to(_access(kubeconfig, context), manager) as client:
            # The controller says it in its log, which is JSON.
            if manager != names.FIELD_MANAGER:
                client.before_change = partial(name_the_cluster, client.access)
            return await work(client)

    try:
        return run_loop(connected())
    except NotConfigured as error:
        give_up(str(error))
    except ApiError as error:
        if error.status == 400:
            give_up(str(error), code=FOUND_ERRORS)
        hints = {403: if_forbidden, 404: "has varroa-gitops install been run on this cluster?"}
        give_up(str(error), hints.get(error.status), refused if error.status else COULD_NOT_RUN)


async def connected_repo(client: Client) -> Json:
    if not (repo := await client.get(CONFIG_REPO, names.SINGLETON)):
        give_up("no repo is connected", "run varroa-gitops connect URL")
    return repo


async def signed(client: Client, reason: str) -> str:
    """The annotation that says who overruled the sync, when and why."""
    user = (await client.create(SELF_SUBJECT_REVIEW, {}))["status"]["userInfo"]["username"]
    return Pause(by=user, at=timestamp(datetime.now(UTC)), reason=reason).model_dump_json()


async def watch_overview(
    client: Client, is_over: Callable[[Overview], bool], patience: float, home: str | None = None
) -> Overview:
    """The overview once it is as wanted, or as it stands when the time is up."""
    deadline = time.monotonic() + patience
    with progress("asking the cluster") as say:
        while True:
            started = time.monotonic()
            overview = await Overview.read(client, home)
            if is_over(overview) or time.monotonic() >= deadline:
                return overview
            ready = sum(readiness_of(team)[0] for team in overview.teams)
            say(f"waiting for the controller: {ready} of {count(len(overview.teams), 'Team')} Ready")
            # A long list is asked for less often.
            await asyncio.sleep(max(_POLL_SECONDS, 2 * (time.monotonic() - started)))
