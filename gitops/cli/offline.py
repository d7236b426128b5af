"""`init` and `render`. They need no cluster."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gitops import data
from gitops.cli import reports
from gitops.cli.exits import FINE, FOUND_ERRORS, give_up
from gitops.cli.options import Fetch, Folder, OverlayName
from gitops.cli.working_tree import preview_folder, write_new
from gitops.features.cells.jcasc import tenant_file
from gitops.flags import Namespace
from gitops.model import names
from gitops.model.diagnostics import did_you_mean, errors, quote, some
from gitops.sync.preview import Preview
from gitops.yaml.writer import write_yaml

app = typer.Typer()


class RenderFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")]) -> None:
    """Write a small working config repo."""
    files = sorted(
        path.relative_to(data.STARTER_REPO) for path in data.STARTER_REPO.rglob("*") if path.is_file()
    )
    write_new(folder, {file.as_posix(): (data.STARTER_REPO / file).read_bytes() for file in files})
    print(f"\nNext: varroa-gitops check {folder}")


@app.command()
def render(
    folder: Folder = Path(),
    team: Annotated[str | None, typer.Option(metavar="NAME", help="Only this Team's objects.")] = None,
    format: Annotated[RenderFormat, typer.Option(help="JSON is one List.")] = RenderFormat.YAML,
    jcasc: Annotated[bool, typer.Option("--jcasc", help="Print a tenant's Jenkins file alone.")] = False,
    overlay: OverlayName = None,
    fetch: Fetch = False,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Print the objects that a config repo gives. Diagnostics go to stderr."""
    result = preview_folder(folder, namespace, fetch=fetch, overlay=overlay)
    if jcasc and team is None:
        team = _only_tenant(result)
    diagnostics = [d for d in result.diagnostics if team is None or d.team in (team, None)]
    reports.print_text(diagnostics, sys.stderr)
    if team is not None and team not in result.teams and not errors(diagnostics):
        give_up(f"there is no Team {quote(team)}", did_you_mean(team, result.teams))

    objects = result.objects if team is None else result.team_objects.get(team, [])
    if jcasc and team is not None:
        print(_jenkins_file(result, team), end="")
    elif format is RenderFormat.JSON:
        print(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, indent=2))
    else:
        print(write_yaml(*objects), end="")
    raise typer.Exit(FOUND_ERRORS if errors(diagnostics) else FINE)


def _only_tenant(result: Preview) -> str:
    tenants = [name for name, assessment in result.assessments.items() if assessment.team.spec.pipelines]
    if len(candidates := tenants or result.teams) != 1:
        give_up("--jcasc prints one tenant's file, so name it with --team", some(tenants))
    return candidates[0]


def _jenkins_file(result: Preview, team: str) -> str:
    if not (assessment := result.assessments.get(team)):
        return ""
    if not assessment.team.spec.pipelines:
        give_up(f"Team {quote(team)} has no spec.pipelines, and so no Jenkins file")
    cells = result.facts.cells.by_key
    first = next((cells.get(seat.key) for seat in assessment.placement.seats), None)
    return tenant_file(assessment, first, result.facts.settings)
