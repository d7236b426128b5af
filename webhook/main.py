"""The `varroa-webhook` command."""

import socket
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gitops.cluster.state import ClusterState
from gitops.event_loop import run_loop
from gitops.flags import Context, Kubeconfig, Namespace, Version, seconds, without_flag_types
from gitops.kube.client import Client, connect
from gitops.kube.errors import ApiError, NotConfigured
from gitops.logs import configure_logs
from gitops.model import names
from gitops.model.diagnostics import printable
from gitops.serving import CannotListen, collect_garbage, first_of, open_listener, serving, until_signal
from gitops.tuning import tune_process
from webhook.admit import admit, without_conditions
from webhook.app import create_app
from webhook.certificate_sources import MountedFiles, SharedSecret
from webhook.certificates import Certificates
from webhook.requests_log import record_request

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def serve(
    listen: Annotated[
        str,
        typer.Option(
            metavar="HOST:PORT", help="Where to serve, over TLS; :PORT is every IPv4 and IPv6 address."
        ),
    ] = "127.0.0.1:8443",
    cert_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Serve tls.crt and tls.key from here, and issue none.")
    ] = None,
    cert_life: Annotated[
        str, typer.Option(metavar="DURATION", help="How long an issued certificate lasts.")
    ] = "2160h",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Namespace = names.HOME_NAMESPACE,
    version: Version = False,
) -> None:
    """Refuse bad Teams at kubectl apply, and warn about their bundles."""
    life = timedelta(seconds=seconds(cert_life, "--cert-life"))
    configure_logs()

    async def run(client: Client, listener: socket.socket) -> None:
        state = ClusterState(client, namespace, slim=without_conditions)
        certificates = Certificates(
            client, MountedFiles(cert_dir) if cert_dir else SharedSecret(client, namespace, life)
        )

        def can_judge() -> bool:
            return all(informer.synced.is_set() for informer in state.informers)

        # A watch that is reconnecting does not make it unready: that would fail every replica at once.
        application = create_app(
            partial(admit, state=state),
            partial(record_request, client),
            can_judge,
            lambda: certificates.trouble if can_judge() else state.trouble,
        )
        async with serving(application, listener, ssl_context_factory=lambda *defaults: certificates.context):
            await first_of(
                until_signal(),
                collect_garbage(),
                certificates.run(),
                *(informer.run() for informer in state.informers),
            )

    async def start() -> None:
        with open_listener(listen) as listener:
            async with connect(kubeconfig, context, names.WEBHOOK_FIELD_MANAGER) as client:
                await run(client, listener)

    try:
        run_loop(start())
    except (ApiError, CannotListen, NotConfigured) as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        raise typer.Exit(2) from None


def main() -> None:
    tune_process()
    without_flag_types(typer.main.get_command(app))(prog_name="varroa-webhook")
