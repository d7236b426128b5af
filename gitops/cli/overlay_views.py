"""The base and the overlays of a repo, for the offline commands that cover all of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from gitops.cli.cores import on_all_cores
from gitops.cli.working_tree import chosen, fetch_remotes, present_of, snapshot_of
from gitops.model.diagnostics import Diagnostic, in_order
from gitops.repo.memo import Memo
from gitops.repo.overlays import with_overlay
from gitops.repo.repository import read_repository
from gitops.sync.intent import intent_of
from gitops.sync.preview import Preview, preview_of


@on_all_cores()
def preview_each(folder: Path, home: str, overlay: str | None, *, fetch: bool) -> dict[str | None, Preview]:
    """Of the one overlay; or of the base, under None, and of every overlay."""
    base, present = read_repository(snapshot_of(folder)), present_of(folder, home, fetch=fetch)
    repositories = (
        [with_overlay(base, name) for name in (None, *base.overlays)]
        if overlay is None
        else [chosen(base, overlay)]
    )
    # With one memo, an overlay composes only the bundles that it changes.
    remotes, memo = fetch_remotes(repositories, present) if fetch else {}, Memo()
    return {each.overlay: preview_of(intent_of(each, present, remotes, memo), None) for each in repositories}


def diagnostics_of(previews: Mapping[str | None, Preview]) -> list[Diagnostic]:
    """What the base has is said once, and not again for each overlay."""
    of_base = previews[None].diagnostics if None in previews else []
    known = set(of_base)
    own = [
        replace(each, overlay=name)
        for name, preview in previews.items()
        if name is not None
        for each in preview.diagnostics
        if each not in known
    ]
    return in_order([*of_base, *own]) if own else of_base


def teams_of(previews: Iterable[Preview]) -> set[str]:
    return {name for each in previews for name in each.teams}
