"""`install`, `connect` and `controller`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.flags import Context, Kubeconfig, Namespace, seconds
from gitops.model import names

if TYPE_CHECKING:
    from gitops.kube.client import Client

app = typer.Typer()


@app.command()
def install(
    crds_only: Annotated[bool, typer.Option("--crds-only", help="Apply the CRDs and nothing else.")] = False,
    webhook_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Leave out the Deployments, and call a webhook that runs at this address."
        ),
    ] = None,
    image: Annotated[
        str | None, typer.Option(metavar="IMAGE", help="The image that the Deployments run.")
    ] = None,
    print_only: Annotated[
        bool, typer.Option("--print", help="Print the manifests, and apply nothing.")
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Apply the CRDs, accounts, Deployments and webhook configuration."""
    from gitops.cli.cluster_access import run_against_cluster
    from gitops.cluster import install as installer
    from gitops.core.yaml_writer import write_yaml

    if webhook_url is not None:
        if not webhook_url.startswith("https://"):
            give_up("--webhook-url must start with https://")
        if not urlsplit(webhook_url).path.strip("/"):
            webhook_url = f"{webhook_url.rstrip('/')}/validate"
    objects = installer.manifests(namespace, crds_only=crds_only, webhook_url=webhook_url, image=image)
    if print_only:
        print(write_yaml(*objects), end="")
        return

    async def work(client: "Client") -> None:
        async for title in installer.install(client, objects):
            print(f"applied {title}")

    run_against_cluster(work, kubeconfig, context)


@app.command()
def connect(
    url: Annotated[str, typer.Argument(metavar="URL", help="An https, ssh or file URL, or a path.")],
    ref: Annotated[
        str | None, typer.Option(metavar="R", help="The branch, tag or commit. At first: main.")
    ] = None,
    path: Annotated[
        str | None, typer.Option(metavar="P", help="A folder of the repo. At first: its top.")
    ] = None,
    interval: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How often to poll. At first: 15s.")
    ] = None,
    secret: Annotated[str | None, typer.Option(metavar="NAME", help="A Secret with git credentials.")] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Create or update the ConfigRepo. An option that is left out keeps its value."""
    from gitops.cli.cluster_access import run_against_cluster
    from gitops.cluster.apis import CONFIG_REPO
    from gitops.core import validation
    from gitops.model.config_repo import ConfigRepo

    if ":" not in url and Path(url).exists():
        url = str(Path(url).absolute())
    given = {
        "url": url,
        "ref": ref,
        "path": path,
        "interval": interval,
        "secretRef": secret and {"name": secret},
    }
    spec = {key: value for key, value in given.items() if value is not None}
    repo = {"metadata": {"name": names.SINGLETON}, "spec": spec}
    if faults := validation.read(ConfigRepo, repo)[1]:
        give_up("\n".join(fault.advice for fault in faults))

    async def work(client: "Client") -> None:
        if await client.get(CONFIG_REPO, names.SINGLETON):
            stored = await client.patch(CONFIG_REPO, names.SINGLETON, {"spec": spec})
        else:
            stored = await client.create(CONFIG_REPO, repo)
        print(f"connected to {url} at {stored['spec']['ref']}\n\nNext: varroa-gitops status --wait")

    run_against_cluster(work, kubeconfig, context)


@app.command()
def controller(
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Where to serve. Without --once it defaults to 127.0.0.1:8080."
        ),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Exit when nothing more can be done: 0 if all is Ready, else 1.")
    ] = False,
    lease: Annotated[
        str, typer.Option(metavar="DURATION", help="How long a silent leader keeps other replicas waiting.")
    ] = "30s",
    git_timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="The deadline of each git command.")
    ] = "60s",
    trust_proxy_headers: Annotated[
        bool,
        typer.Option(
            "--trust-proxy-headers",
            help="Take the dashboard's user from X-Forwarded-User and X-Forwarded-Groups.",
        ),
    ] = False,
    watch_timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="How long a watch may be silent before it is replaced.")
    ] = "90s",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Watch git, and keep the cluster as it says."""
    from gitops.cli.cluster_access import run_against_cluster
    from gitops.cli.controller_app import serve_controller
    from gitops.cli.overview_text import print_overview
    from gitops.cluster.overview import Overview
    from gitops.controller.manager import CachesNotFilled, Manager, Options
    from gitops.kube.clock import Clock
    from gitops.kube.leader import LeadershipLost
    from gitops.logs import configure_logs
    from gitops.serving import CannotListen, collect_garbage, first_of, open_listener, until_signal

    options = Options(
        namespace, once, max(round(seconds(lease, "--lease")), 1), seconds(git_timeout, "--git-timeout")
    )
    try:
        listener = open_listener(listen or "127.0.0.1:8080") if listen or not once else None
    except CannotListen as error:
        give_up(str(error))
    configure_logs()

    async def work(client: "Client") -> Overview:
        client.watch_silence = seconds(watch_timeout, "--watch-timeout")
        manager = Manager(client, options, Clock())
        server = listener and serve_controller(manager, listener, trust_proxy=trust_proxy_headers)
        async with server or contextlib.nullcontext():
            await first_of(manager.run(), until_signal(), collect_garbage())
        caches = manager.context.state.caches
        return Overview(
            caches["ConfigRepo"].get(names.SINGLETON),
            *(list(caches[kind].objects.values()) for kind in ("Team", "Cell")),
        )

    try:
        overview = run_against_cluster(work, kubeconfig, context, names.FIELD_MANAGER)
    except CachesNotFilled as error:
        give_up(f"cannot list {error}", "is the cluster up, and has varroa-gitops install been run on it?")
    except LeadershipLost as error:
        give_up(f"stopping, since {error}")
    if once:
        print_overview(overview)
        raise typer.Exit(0 if overview.is_ready else FOUND_ERRORS)
