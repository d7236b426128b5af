"""`notify test`."""

import asyncio
import contextlib
import uuid
from typing import Annotated

import typer

from gitops.cli.cluster_access import run_against_cluster
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cli.options import Timeout
from gitops.cluster.apis import BY_KIND
from gitops.features.notifications.model import NotificationRoute, RouteStatus, Trial
from gitops.flags import Context, Kubeconfig, Namespace, seconds
from gitops.kube.client import Client
from gitops.model import names
from gitops.model.diagnostics import did_you_mean, quote
from gitops.objects import key_of

app = typer.Typer(
    name="notify", no_args_is_help=True, help="Try the routes by which people are told of trouble."
)

_ROUTES = BY_KIND[NotificationRoute.__name__]
_POLL_SECONDS = 0.2


@app.command("test")
def try_route(
    route: Annotated[str, typer.Argument(metavar="ROUTE", help="The NotificationRoute.")],
    timeout: Timeout = "60s",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Have the controller send a test message by a route, and say whether it was delivered."""
    request, patience = uuid.uuid4().hex, seconds(timeout)

    async def ask(client: Client, value: str | None) -> None:
        await client.patch(_ROUTES, route, {"metadata": {"annotations": {names.TEST_ANNOTATION: value}}})

    async def work(client: Client) -> Trial | None:
        if route not in (known := list(map(key_of, await client.list_all(_ROUTES)))):
            give_up(f"there is no NotificationRoute {quote(route)}", did_you_mean(route, known))
        await ask(client, request)
        trial = None
        with contextlib.suppress(TimeoutError):
            trial = await asyncio.wait_for(_answer(client, route, request), patience)
        # Otherwise a controller that starts later would send it.
        await ask(client, None)
        return trial

    if not (trial := run_against_cluster(work, kubeconfig, context)):
        give_up(
            f"the controller did not answer in {timeout}", "varroa-gitops status says whether one is running"
        )
    for problem in trial.problems[:1]:
        why = ": ".join(filter(None, [problem.field, problem.message]))
        give_up(f"the message was not delivered: {why}", problem.hint, FOUND_ERRORS)
    print(f"a test message was delivered by the route {route}")


async def _answer(client: Client, route: str, request: str) -> Trial:
    while True:
        live = await client.get(_ROUTES, route) or {}
        if (trial := RouteStatus.read_back(live.get("status", {})).last_test) and trial.request == request:
            return trial
        await asyncio.sleep(_POLL_SECONDS)
