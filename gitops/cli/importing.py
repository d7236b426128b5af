"""`import`: moving an existing Jenkins into a config repo."""

import contextlib
import io
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli import reports
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cli.progress import progress
from gitops.cli.working_tree import present_of, snapshot_of, write_new
from gitops.importer.draft import Draft, slug
from gitops.importer.files import manifest_path
from gitops.importer.nodes import Unusable
from gitops.importer.outcome import Outcome, outcome_of
from gitops.importer.sources import read_source
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.codes import Code
from gitops.model.constraints import DNS_LABEL
from gitops.model.diagnostics import Diagnostic, count, quote, some
from gitops.model.snapshot import IGNORE_FILE, Snapshot
from gitops.model.team import Team
from gitops.objects import Json
from gitops.repo.relevance import ignored_paths
from gitops.repo.repository import Repository, read_repository
from gitops.source.errors import SourceError
from gitops.source.folder import would_be_ignored
from gitops.yaml.writer import write_yaml

app = typer.Typer()

# That of the Cell which `init` writes.
_FIRST_PROFILE = "jenkins-lts"
_COUNTED = ("templates", "jobs", "runners")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


@app.command(name="import")
def import_(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE",
            help="A JCasC file or folder, the Jenkins chart's values, or a CloudBees bundle.",
        ),
    ],
    team: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="The new Team's name. With several sources, repeat it, or leave it out to use their names.",
        ),
    ] = None,
    into: Annotated[Path, typer.Option(metavar="DIR", help="The config repo.")] = Path(),
    format: Annotated[Format, typer.Option(help="How to print the report.")] = Format.TEXT,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Defaults to the one that the repo's cells have.")
    ] = None,
    release: Annotated[
        str, typer.Option(metavar="NAME", help="The Helm release that the chart's values were for.")
    ] = "jenkins",
) -> None:
    """Add a Team and its bundle from an existing Jenkins, and list what has no place in them."""
    teams = _teams(sources, team or [])
    existing = snapshot_of(into) if into.exists() else Snapshot({})
    repository = read_repository(existing)
    if not repository.is_known:
        reports.print_text(repository.unreadable, sys.stderr)
        give_up("nothing was written")
    profiles = {name: _profile(repository, name, profile) for name in teams}
    drafts = [Draft(name, release) for name in teams]
    try:
        with progress("reading") as say:
            for draft, source in zip(drafts, sources, strict=True):
                say(f"reading {source}")
                read_source(draft, source)
            say(f"checking {count(len(drafts), 'Team')}")
            present = present_of(into, names.HOME_NAMESPACE, fetch=False)
            outcome = outcome_of(drafts, profiles, existing, present)
    except SourceError as error:
        give_up(str(error))
    except Unusable as error:
        if format is Format.JSON:
            print(json.dumps(_as_json(Outcome(left_over=list(error.diagnostics)), []), indent=2))
        else:
            reports.print_text(error.diagnostics, sys.stderr)
        give_up("nothing was written", code=FOUND_ERRORS)

    new = {path: data for path, data in outcome.files.items() if not _is_there(existing, path, data)}
    if linked := next(filter(None, map(existing.refused_parent, new)), None) or next(
        (path for path in new if (into / path).is_symlink()), None
    ):
        give_up(f"{into / linked} is a symbolic link or a submodule, and nothing is written through one")
    _refuse_ignored(into, existing, list(new))
    if format is Format.JSON:
        with contextlib.redirect_stdout(io.StringIO()):
            write_new(into, new)
        print(json.dumps(_as_json(outcome, list(new)), indent=2))
    else:
        write_new(into, new)
        _print_report(outcome, into, is_new=bool(new))


def _teams(sources: Sequence[Path], given: list[str]) -> list[str]:
    if not given and len(sources) == 1:
        give_up("the new Team needs a name", "pass --team NAME")
    if given and len(given) != len(sources):
        give_up("pass --team NAME once for each source")
    teams = given or [slug(each.resolve().name if each.is_dir() else each.stem, 47) for each in sources]
    for index, name in enumerate(teams):
        if not DNS_LABEL.accepts(name):
            give_up(f"{quote(name)} must be {DNS_LABEL.allowed}")
        if name in teams[:index]:
            give_up(f"two sources would be the Team {quote(name)}", "pass --team NAME once for each source")
    return teams


def _profile(repository: Repository, name: str, given: str | None) -> str:
    """A Team that is there already keeps its own, so that a second run gives the same files."""
    if found := repository.manifests.get(("Team", name)):
        if found.origin.file != manifest_path(name):
            give_up(f"Team {quote(name)} is already in {found.origin.file}, and nothing is overwritten")
        if isinstance(found.resource, Team) and found.resource.spec.pipelines:
            return given or found.resource.spec.pipelines.profile
    else:
        # The overlay's Team would turn into a patch of the imported one.
        for path, file in (each for folder in repository.overlays.values() for each in folder.files.items()):
            if any(each.identity == ("Team", name) for each in file.manifests):
                give_up(f"Team {quote(name)} is already in {path}, and nothing is overwritten")
    profiles = sorted({cell.spec.profile for cell, _ in repository.of_kind(Cell)}) or [_FIRST_PROFILE]
    if given is None and len(profiles) > 1:
        give_up("name the cells' profile with --profile", some(profiles))
    return given or profiles[0]


def _refuse_ignored(into: Path, existing: Snapshot, paths: list[str]) -> None:
    hint = "take it off that list, and import again"
    is_ignored, _ = ignored_paths(existing.files.get(IGNORE_FILE))
    # The list has no say over bundles and the catalog.
    if listed := [path for path in paths if path.startswith("teams/") and is_ignored(path)]:
        give_up(f"{IGNORE_FILE} lists {some(listed)}, so no cluster would get it; nothing was written", hint)
    if listed := would_be_ignored(into, paths):
        give_up(f"git ignores {some(listed)}, so no cluster would get it; nothing was written", hint)


def _is_there(existing: Snapshot, path: str, data: bytes) -> bool:
    """Git may have checked it out with other line ends."""
    found = existing.files.get(path)
    return isinstance(found, bytes) and found.splitlines() == data.splitlines()


def _as_json(outcome: Outcome, written: list[str]) -> Json:
    return {
        "imported": {key: sum(each[key] for each in outcome.counts.values()) for key in _COUNTED},
        "teams": outcome.counts,
        "written": written,
        "mended": [each.to_json() for each in outcome.mended],
        "leftOver": [each.to_json() for each in outcome.left_over],
        "secrets": outcome.secrets,
    }


def _print_report(outcome: Outcome, into: Path, *, is_new: bool) -> None:
    paint = reports.painter()
    sections: dict[str, list[Diagnostic]] = {"Mended": outcome.mended, "Not imported": [], "To do": []}
    for each in outcome.left_over:
        if each.code in (Code.NOT_IMPORTED, Code.IMPORT_INCOMPLETE):
            sections["Not imported" if each.code == Code.NOT_IMPORTED else "To do"].append(each)
        else:
            sections["To do"].append(replace(each, message=f"{each.code}: {each.message}"))
    for title, diagnostics in sections.items():
        alike: dict[tuple[str, str | None], list[Diagnostic]] = defaultdict(list)
        for each in diagnostics:
            alike[each.message, each.hint].append(each)
        if alike:
            print(f"\n{paint(title + ':')}")
        for (message, hint), group in alike.items():
            print(f"  {paint(message, bold=False)}")
            for each in group:
                print(paint(f"    {each.place}: {each.field or ''}".removesuffix(": "), bold=False))
            if hint:
                print(f"    {paint('hint:', 'cyan', bold=False)} {paint(hint, bold=False)}")
    if outcome.secrets:
        print(
            f"\n{paint('Secrets to create.')} Fill them in outside the repo, and apply them with kubectl:\n"
        )
        print(write_yaml(*outcome.secrets), end="")
    print()
    for team, counts in outcome.counts.items():
        print(f"{team}: " + ", ".join(count(counts[key], key.removesuffix("s")) for key in _COUNTED))
    print(f"Next: varroa-gitops check {into}" if is_new else "It was imported already, and nothing changed.")
