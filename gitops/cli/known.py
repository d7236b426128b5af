"""What `explain` and `cell` answer from: a config repo, or the cluster as it is now."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from gitops.bundles.content import Content
from gitops.cli.exits import FOUND_ERRORS, give_up
from gitops.cli.working_tree import chosen, present_of, snapshot_of
from gitops.features.agents.answer import NOTE, from_finding
from gitops.features.agents.situation import Situation, in_repo
from gitops.features.builds.effects import Effect
from gitops.features.cells.job_data import bundles_for
from gitops.model import names
from gitops.model.base import Resource
from gitops.model.cell import Cell
from gitops.model.diagnostics import Diagnostic, did_you_mean, quote, some
from gitops.model.settings import PlatformSettings, SettingsSpec
from gitops.model.shared_cloud import SharedCloud, SharedCloudStatus
from gitops.model.team import Pipelines, Team
from gitops.model.team_policy import TeamPolicy
from gitops.repo.repository import read_repository
from gitops.source.errors import SourceError
from gitops.source.folder import read_folder
from gitops.sync.decide import decide
from gitops.sync.preview import preview_of

if TYPE_CHECKING:
    from gitops.cli.known_cluster import FromCluster

R = TypeVar("R", bound=Resource)
Judged = tuple[R, list[Diagnostic]]


def _refuse(faults: list[Diagnostic]) -> None:
    if faults:
        lines = ["no answer can be given from what is invalid:", *(each.advice for each in faults)]
        give_up("\n".join(lines), code=FOUND_ERRORS)


def _is_our_output(file: Path) -> bool:
    try:
        return os.path.samestat(file.stat(), os.fstat(sys.stdout.fileno()))
    except OSError:
        return False


class FromRepo:
    def __init__(self, folder: Path, home: str, overlay: str | None = None) -> None:
        self._repository = chosen(read_repository(snapshot_of(folder)), overlay)
        _refuse([] if self._repository.is_known else self._repository.unreadable)
        self._decided = decide(self._repository, present_of(folder, home, fetch=False), {})
        # With `> values.yaml` inside the repo, the shell has emptied that file before the repo is read.
        self._unreadable = [
            fault for fault in self._repository.unreadable if not _is_our_output(folder / (fault.file or ""))
        ]

    def _judged(self, kind: type[R]) -> list[Judged[R]]:
        blocked = self._decided.holds.blocked
        return [
            (each, blocked.get(manifest.identity, [])) for each, manifest in self._repository.of_kind(kind)
        ]

    def every(self, kind: type[R]) -> list[Judged[R]]:
        # A file that cannot be read may hold one more.
        _refuse(self._unreadable)
        return self._judged(kind)

    def team(self, name: str) -> Judged[Team]:
        teams = {team.name: (team, faults) for team, faults in self._judged(Team)}
        if name not in teams:
            unreadable = next((fault.text for fault in self._unreadable), None)
            give_up(f"there is no Team {quote(name)}", unreadable or did_you_mean(name, teams))
        return teams[name]

    def settings(self) -> Judged[PlatformSettings]:
        return next(iter(self._judged(PlatformSettings)), (PlatformSettings(), []))

    def contents(self, team: Team) -> tuple[Content, Content, list[str] | None]:
        keys = team.bundle_key or "", names.fleet_bundle(self._decided.facts.home)
        own, fleet = (self._decided.contents.resolved.get(key) or Content() for key in keys)
        _refuse([*own.faults, *fleet.faults])
        return own, fleet, None

    def situation(self, name: str) -> Situation:
        """For `explain agent`. A file that cannot be read may hold a policy or a cloud."""
        (_, faults), (_, of_settings) = self.team(name), self.settings()
        policies = [fault for _, found in self.every(TeamPolicy) for fault in found]
        _refuse([*of_settings, *policies])
        preview = preview_of(self._decided.intent, None)
        found = in_repo(name, faults, preview.assessments.get(name), preview.facts)
        clouds = {cloud.name: cloud for cloud, _ in self._judged(SharedCloud)}
        for lender in found.lenders:
            lender.read(clouds[lender.name], preview.facts)
        if blocked := [fault for _, its in self._judged(SharedCloud) for fault in its]:
            unknown = from_finding("label", NOTE, blocked[0], "a SharedCloud is invalid: ")
            found.blind_spot = found.blind_spot or unknown
        return found

    def contents_for(self, cell: Cell) -> list[Content] | None:
        """Of the tenants that may come to the cell. None if that cannot be known."""
        teams = (team for team, _ in self._judged(Team))
        return [
            self._decided.contents.resolved.get(key) or Content()
            for key in bundles_for(cell, teams, valid_settings(self))
        ]

    def effects(self, team: Team) -> dict[str, Effect] | None:
        """Only a cluster knows what its cells support."""
        return None

    def clouds(self) -> dict[str, SharedCloudStatus]:
        _refuse([fault for _, faults in self.every(SharedCloud) for fault in faults])
        return preview_of(self._decided.intent, None).facts.cloud_statuses


Known: TypeAlias = "FromRepo | FromCluster"


def known_from(
    repo: Path | None,
    kubeconfig: Path | None,
    context: str | None,
    home: str,
    about: str | None = None,
    *,
    overlay: str | None = None,
) -> Known:
    """`about` is the Team that the question concerns, which is all that its member may be told of."""
    if repo:
        return FromRepo(repo, home, overlay)
    refuse_overlay(overlay)
    # An answer from a repo does not wait for the Kubernetes client to load.
    from gitops.cli.known_cluster import FromCluster  # noqa: PLC0415

    return FromCluster(kubeconfig, context, home, about)


def refuse_overlay(overlay: str | None) -> None:
    if overlay is not None:
        give_up("--overlay needs --repo", "a cluster answers for the overlay that it follows")


def known_nearby(
    repo: Path | None, kubeconfig: Path | None, context: str | None, home: str, overlay: str | None = None
) -> Known:
    """As `known_from`, but if no option chooses and the current folder is a config repo, that is read."""
    if not (repo or kubeconfig or context):
        # A folder that is too large to read, such as a home folder, is no config repo.
        with suppress(SourceError):
            found = read_repository(read_folder(Path()))
            repo = Path() if found.manifests or found.overlays else None
    return known_from(repo, kubeconfig, context, home, overlay=overlay)


def valid_settings(known: Known) -> SettingsSpec:
    settings, faults = known.settings()
    _refuse(faults)
    return settings.spec


def tenant(known: Known, name: str) -> tuple[Team, Pipelines, SettingsSpec]:
    (team, faults), (settings, more) = known.team(name), known.settings()
    _refuse([*faults, *more])
    if not team.spec.pipelines:
        give_up(f"Team {quote(name)} has no spec.pipelines, and so no such policy")
    return team, team.spec.pipelines, settings.spec


def cell_named(known: Known, name: str) -> tuple[Cell, str | None]:
    """With the Team in whose namespace it runs, if any."""
    cells = known.every(Cell)
    if not (found := [(cell, faults) for cell, faults in cells if name in (cell.name, cell.key)]):
        choices = sorted({cell.key if "/" in name else cell.name for cell, _ in cells})
        listed = f"name one of {some(choices)}" if choices else None
        give_up(f"there is no Cell {quote(name)}", did_you_mean(name, choices) or listed)
    if len(found) > 1:
        give_up(
            f"several Cells are named {quote(name)}", f"name one of {some([cell.key for cell, _ in found])}"
        )
    cell, faults = found[0]
    _refuse(faults)
    return cell, next(
        (team.name for team, _ in known.every(Team) if cell.metadata.namespace in team.spec.namespaces), None
    )
