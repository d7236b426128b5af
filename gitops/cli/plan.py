"""`plan`."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli import plan_reports
from gitops.cli.cores import on_all_cores
from gitops.cli.exits import FINE, FOUND_ERRORS, give_up
from gitops.cli.options import EachOverlay, Fetch, Folder
from gitops.cli.working_tree import chosen, fetch_remotes, present_of, snapshot_of
from gitops.flags import Namespace
from gitops.model import names
from gitops.model.codes import WARNING, Code
from gitops.model.diagnostics import count, did_you_mean, quote
from gitops.repo.repository import Reader
from gitops.source.checkout import Checkout
from gitops.source.errors import SourceError
from gitops.sync.plan_overlays import Plans, confine_to_team, plan_each, sides_of

app = typer.Typer()

_PANEL = "For --comment. In CI each is found from the environment"


class PlanFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


class ForgeKind(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"


@app.command()
def plan(
    base: Annotated[str, typer.Option(metavar="REF", help="The commit that the cluster has.")],
    folder: Folder = Path(),
    head: Annotated[str | None, typer.Option(metavar="REF", help="Defaults to the working tree.")] = None,
    overlay: EachOverlay = None,
    format: Annotated[PlanFormat, typer.Option(help="How to print it.")] = PlanFormat.TEXT,
    as_team: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Fail on a change that this Team may not make by itself."),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="Fail on a new diagnostic with this code too. It may be repeated."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on any new warning too.")] = False,
    comment: Annotated[
        bool, typer.Option("--comment", help="Keep the plan in one comment on the pull request.")
    ] = False,
    forge: Annotated[ForgeKind | None, typer.Option(help="Which API.", rich_help_panel=_PANEL)] = None,
    api_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Its root.", rich_help_panel=_PANEL)
    ] = None,
    repository: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="The repo.", rich_help_panel=_PANEL)
    ] = None,
    pull_request: Annotated[
        int | None, typer.Option(metavar="N", help="Its number.", rich_help_panel=_PANEL)
    ] = None,
    fetch: Fetch = False,
    namespace: Namespace = names.HOME_NAMESPACE,
) -> None:
    """Show what a change would do, with no cluster. A new error fails it."""
    codes = {_code(each) for each in fail_on or []} | {
        each for each in Code if strict and each.severity == WARNING
    }
    try:
        result = _plan(folder, base, head, as_team, overlay, namespace, fetch=fetch)
    except SourceError as error:
        give_up(str(error))
    for each in result.values():
        each.fail_on = frozenset(codes)
    formats = {
        "text": plan_reports.as_text,
        "markdown": plan_reports.as_markdown,
        "json": plan_reports.as_json,
    }
    print(formats[format](result))
    if comment:
        # The forge's HTTP client takes longer to load than most plans take to make.
        from gitops.cli.pull_requests import find_pull_request, keep_comment  # noqa: PLC0415

        target = find_pull_request(os.environ, folder, forge, api_url, repository, pull_request)
        keep_comment(target, plan_reports.as_markdown(result))
        print(f"the plan is in a comment on pull request {target.number}", file=sys.stderr)
    raise typer.Exit(FOUND_ERRORS if any(each.fails for each in result.values()) else FINE)


def _code(word: str) -> Code:
    known = [each.value for each in Code]
    if word not in known:
        hint = did_you_mean(word, known) or "the manual's page of diagnostics lists the codes"
        give_up(f"--fail-on: there is no code {quote(word)}", hint)
    return Code(word)


@on_all_cores()
def _plan(
    folder: Path,
    base: str,
    head: str | None,
    as_team: str | None,
    overlay: str | None,
    home: str,
    *,
    fetch: bool,
) -> Plans:
    checkout = Checkout(folder)
    base, head = checkout.commit(base), head and checkout.commit(head)
    # With one reader, the head's files are parsed only where they differ from the base's.
    reader = Reader()
    before = reader.read(checkout.snapshot(base, may_be_absent=True))
    after = reader.read(checkout.snapshot(head) if head else snapshot_of(folder))
    present = present_of(folder, home, fetch=fetch)
    if overlay not in before.overlays:
        chosen(after, overlay)
    sides = sides_of(before, after, overlay)
    remotes = fetch_remotes([each for pair in sides.values() for each in pair], present) if fetch else {}
    plans = plan_each(sides, remotes, present)
    if missing := checkout.commits_missing(base, head):
        note = f"The head lacks {count(missing, 'commit')} of the base, shown here as undone. A merge keeps them."
        for each in plans.values():
            each.notes.insert(0, note)
    if as_team is not None:
        if as_team not in (teams := {name for each in plans.values() for name in each.base.teams}):
            give_up(f"the base has no Team {quote(as_team)}", did_you_mean(as_team, teams))
        confine_to_team(plans, as_team, checkout.changed_paths(base, head))
    return plans
