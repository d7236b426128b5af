"""`check`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli import reports
from gitops.cli.exits import FINE, FOUND_ERRORS, give_up
from gitops.cli.lone_bundle import check_bundle, nothing_checked
from gitops.cli.options import EachOverlay, Fetch, Folder
from gitops.cli.overlay_views import diagnostics_of, preview_each, teams_of
from gitops.cli.working_tree import path_in_checkout, preview_folder
from gitops.flags import Namespace
from gitops.model import names
from gitops.model.diagnostics import count, errors

app = typer.Typer()


class CheckFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"
    GITLAB = "gitlab"


@app.command()
def check(
    folder: Folder = Path(),
    format: Annotated[CheckFormat, typer.Option(help="How to print the diagnostics.")] = CheckFormat.TEXT,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    overlay: EachOverlay = None,
    fetch: Fetch = False,
    namespace: Namespace = names.HOME_NAMESPACE,
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check this one bundle, in a Team's own repository.")
    ] = None,
    jenkinsfiles: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Check what the pipelines in this folder or file ask for."),
    ] = None,
    team: Annotated[
        str | None, typer.Option(metavar="NAME", help="The Team whose bundle or pipelines those are.")
    ] = None,
    var: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="With --bundle: a variable from the config repo. Repeatable."
        ),
    ] = None,
) -> None:
    """Report every fault and warning in a config repo."""
    if jenkinsfiles:
        if bundle or var:
            give_up("--bundle and --var do not go with --jenkinsfiles")
        # The other checks do not wait for this to load.
        from gitops.cli.jenkinsfiles import check_jenkinsfiles  # noqa: PLC0415

        config, teams = preview_folder(folder, namespace, fetch=fetch, overlay=overlay), 1
        folder, subject, diagnostics = check_jenkinsfiles(jenkinsfiles, team, config)
    elif bundle:
        if overlay is not None:
            give_up("--overlay does not go with --bundle", "pass its variables with --var")
        folder, teams, subject = bundle, 0, "1 bundle"
        diagnostics = check_bundle(bundle, team or "team", var or [])
    else:
        if team or var:
            give_up("--team and --var go with --bundle", "--team also goes with --jenkinsfiles")
        previews = preview_each(folder, namespace, overlay, fetch=fetch)
        diagnostics = diagnostics_of(previews)
        if all(nothing := [list(nothing_checked(each.repository, folder)) for each in previews.values()]):
            diagnostics = [*diagnostics, *nothing[0]]
        subject = count(teams := len(teams_of(previews.values())), "Team")
    if format is CheckFormat.JSON:
        print(reports.as_json(diagnostics, teams))
    elif format is CheckFormat.SARIF:
        print(reports.as_sarif(diagnostics, path_in_checkout(folder)))
    elif format is CheckFormat.GITLAB:
        print(reports.as_gitlab(diagnostics, path_in_checkout(folder)))
    elif format is CheckFormat.GITHUB:
        prefix = path_in_checkout(folder)
        print(
            *(reports.as_github(d, prefix) for d in diagnostics),
            reports.summary_line(diagnostics, subject),
            sep="\n",
        )
    else:
        reports.print_text(diagnostics, sys.stdout)
        print(reports.summary_line(diagnostics, subject))
    raise typer.Exit(FOUND_ERRORS if errors(diagnostics) or (strict and diagnostics) else FINE)
