"""`gate`: waits for a slot and for locks, runs a command, and releases them."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli.exits import give_up
from gitops.features.builds.commands.gate_client import ClaimsClient, Refused
from gitops.features.builds.commands.gate_run import run_gated
from gitops.flags import seconds
from gitops.model import names

app = typer.Typer()

_TOKEN_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")
_LONGEST_WAIT = 365 * 86_400


@app.command(context_settings={"allow_interspersed_args": False})
def gate(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="What to run.")],
    job: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="The job, without the tenant's folder. Defaults to that of JOB_NAME."
        ),
    ] = None,
    lock: Annotated[
        list[str] | None,
        typer.Option(metavar="OWNER/NAME", help="A lock to hold as well. Repeat it for more."),
    ] = None,
    url: Annotated[
        str, typer.Option("--url", metavar="URL", envvar="VARROA_URL", help="The controller's address.")
    ] = f"http://varroa-controller.{names.HOME_NAMESPACE}.svc",
    token_file: Annotated[
        Path,
        typer.Option(metavar="FILE", envvar="VARROA_TOKEN_FILE", help="The token of the tenant's agent."),
    ] = _TOKEN_FILE,
    timeout: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="How long to wait for a turn. By default, for ever."),
    ] = None,
    ttl: Annotated[
        str, typer.Option(metavar="DURATION", help="How long the slot outlasts the last heartbeat.")
    ] = "60s",
) -> None:
    """Run a command within the tenant's concurrency limits. It exits as the command does."""
    own_job, number = os.environ.get("JOB_NAME", "").partition("/")[2], os.environ.get("BUILD_NUMBER", "")
    if not (job := job or own_job):
        give_up("pass --job, or run it in a build of a tenant's folder")
    asked = {"job": job, "locks": lock or [], "ttl": round(seconds(ttl, "--ttl"))}
    if own_job and number.isdecimal():
        asked |= {"build": int(number), "buildJob": own_job}
    try:
        code = run_gated(
            ClaimsClient(url, token_file),
            asked,
            command,
            min(seconds(timeout), _LONGEST_WAIT) if timeout else None,
        )
    except Refused as error:
        give_up(str(error))
    raise typer.Exit(code)
