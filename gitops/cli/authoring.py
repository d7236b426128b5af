"""`add team`: writing a new Team into a config repo."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli import reports
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cli.working_tree import snapshot_of, write_new
from gitops.cluster.snapshot import ClusterSnapshot
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.constraints import DNS_LABEL
from gitops.model.diagnostics import errors, quote, some
from gitops.model.snapshot import Snapshot
from gitops.objects import Json
from gitops.repo.repository import read_repository
from gitops.sync.preview import preview
from gitops.yaml.writer import write_yaml

app = typer.Typer(name="add", no_args_is_help=True, help="Write something new into a config repo.")

_JENKINS_FILE = """\
# Only pod templates are read from this file. One with the label "go" is asked for
# with: agent {{ label '{team}-go' }}
jenkins:
  clouds:
    - kubernetes:
        templates: []
"""


@app.command()
def team(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The Team's name.")],
    repo: Annotated[Path, typer.Option(metavar="DIR", help="The config repo.")] = Path(),
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A group that belongs to it. Repeatable.")
    ] = None,
    user: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A user who does. Repeatable.")
    ] = None,
    namespace: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Defaults to team-NAME. Repeatable.")
    ] = None,
    role: Annotated[str | None, typer.Option(metavar="ROLE", help="Defaults to developer.")] = None,
    display_name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The name that people see.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Defaults to the one that the repo's cells have.")
    ] = None,
    item: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A catalog item for its bundle. Repeatable.")
    ] = None,
    pipelines: Annotated[bool, typer.Option(help="Whether it is a Jenkins tenant, with a bundle.")] = True,
) -> None:
    """Write a new Team and its bundle. Nothing is written unless they pass `check`."""
    if not DNS_LABEL.accepts(name):
        give_up(f"{quote(name)} must be {DNS_LABEL.allowed}")
    existing = snapshot_of(repo)
    repository = read_repository(existing)
    if found := repository.manifests.get(("Team", name)):
        give_up(f"Team {quote(name)} is already in {found.origin.file}")
    profiles = sorted({cell.spec.profile for cell, _ in repository.of_kind(Cell)})
    if pipelines and profile is None and len(profiles) != 1:
        give_up("name the cells' profile with --profile, or pass --no-pipelines", some(profiles))

    subjects = [
        {"kind": kind, "name": each}
        for kind, given in (("Group", group), ("User", user))
        for each in given or []
    ]
    spec: Json = {
        "displayName": display_name,
        "subjects": subjects,
        "namespaces": namespace or [f"team-{name}"],
    }
    spec = {
        key: value for key, value in (spec | {"provisionNamespaces": True, "roleRef": role}).items() if value
    }
    files = _files(name, spec, (profile or profiles[0]) if pipelines else None, item or [])
    found_after = preview(
        read_repository(Snapshot({**existing.files, **files})), {}, ClusterSnapshot()
    ).diagnostics
    reports.print_text(diagnostics := [each for each in found_after if each.team == name], sys.stderr)
    if errors(diagnostics):
        give_up("nothing was written", code=FOUND_ERRORS)
    write_new(repo, files)


def _files(name: str, spec: Json, profile: str | None, items: list[str]) -> dict[str, bytes]:
    manifests = [{"apiVersion": names.API_VERSION, "kind": "Team", "metadata": {"name": name}, "spec": spec}]
    files = {}
    if profile is not None:
        home, bundle, folder = spec["namespaces"][0], f"{name}-pipelines", f"bundles/{name}"
        spec["pipelines"] = {
            "profile": profile,
            "agentNamespace": home,
            "composedBundleRef": {"name": bundle},
        }
        inputs = [{"gitSource": {"path": folder}}, *({"itemRef": {"name": each}} for each in items)]
        metadata = {"name": bundle, "namespace": home}
        manifests.append(
            {
                "apiVersion": names.API_VERSION,
                "kind": "ComposedBundle",
                "metadata": metadata,
                "spec": {"inputs": inputs},
            }
        )
        files = {
            f"{folder}/bundle.yaml": "jcasc: [jenkins.yaml]\nvariables: [variables.yaml]\njobs: [jobs.yaml]\n",
            f"{folder}/jenkins.yaml": _JENKINS_FILE.format(team=name),
            f"{folder}/variables.yaml": "# Values for ${name} in templates and jobs. Never a secret.\n",
            f"{folder}/jobs.yaml": "# A list of jobs, each with a name and a repoURL, and optionally a branch.\n",
        }
    return {
        path: text.encode() for path, text in ({f"teams/{name}.yaml": write_yaml(*manifests)} | files).items()
    }
