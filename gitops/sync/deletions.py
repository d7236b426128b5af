"""What has left git, and which of those deletions wait for a person."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from gitops.cluster.snapshot import ClusterSnapshot
from gitops.features.clouds.rules import still_online
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, some
from gitops.model.held import in_words
from gitops.model.live import approval_of, is_online, pause_of, seats_of, source_of
from gitops.model.team import Team
from gitops.objects import Json, is_terminating, title_of
from gitops.repo.manifests import Identity, Manifest
from gitops.repo.memo import Memo
from gitops.repo.repository import Repository
from gitops.sync.facts import RepoFacts
from gitops.sync.holds import Holds
from gitops.sync.losses import Losses

MOST_TEAMS = 5
MOST_ENVIRONMENTS = 5


@dataclass
class Deletions:
    leaving: dict[Identity, Json] = field(default_factory=dict)
    """The objects that have left git and are to go, now or once approved."""
    held: list[str] = field(default_factory=list)
    """What waits for approval, each as `Kind key`, and the Teams that would lose templates."""
    under_way: list[str] = field(default_factory=list)
    """What has been deleted and is not gone yet, each with the reason that it gives."""
    is_approved: bool = False
    problems: list[Diagnostic] = field(default_factory=list)

    @property
    def due(self) -> dict[Identity, Json]:
        held = set(self.held)
        return {identity: obj for identity, obj in self.leaving.items() if " ".join(identity) not in held}


def decide_deletions(
    repository: Repository,
    present: ClusterSnapshot,
    facts: RepoFacts,
    holds: Holds,
    losses: Losses,
    memo: Memo,
) -> Deletions:
    """Nothing goes while there is any doubt that it left git, or that its author meant it to."""
    deletions, shown = Deletions(), present.held_deletions
    left = {
        (kind, key): objects[key].obj
        for kind, objects in present.objects.items()
        for key in sorted(_left_git(kind, facts, memo))
    }
    absent = {identity: obj for identity, obj in left.items() if not is_terminating(obj)}
    deletions.under_way = [_with_reason(obj) for obj in left.values() if is_terminating(obj)]
    if absent and not repository.unreadable:
        spared = perhaps_renamed(absent, (repository.manifests[each] for each in holds.blocked), present)
        for (kind, key), obj in absent.items():
            if doubt := repository.hides(source := str(source_of(obj))):
                deletions.problems.append(doubt)
            elif kind == "SharedCloud" and is_online(obj):
                deletions.problems.append(still_online(key, source))
            elif not ((kind, key) in spared or pause_of(obj) or holds.is_frozen((kind, key))):
                deletions.leaving[kind, key] = obj
    leaving = {" ".join(identity) for identity in deletions.leaving}
    # An approval is for the set that status showed. It still holds if a pass got only partway through it.
    is_back = any(tuple(title.split(" ", 1)) in repository.manifests for title in shown)
    asked = {*leaving, *losses.titles}
    deletions.is_approved = (
        asked <= set(shown) and losses.is_known and not is_back and present.approval == approval_of(shown)
    )
    undecided = set(shown).intersection(map(" ".join, absent))
    held = _held(leaving, undecided, present) if leaving or undecided else []
    if losses.titles:
        held = sorted({*held, *losses.titles, *leaving.intersection(map(" ".join, losses.withheld))})
    if held := [title for title in held if not (deletions.is_approved and title in asked)]:
        message, hint = (
            f"{in_words(held)} held: {some(held)}",
            "run varroa-gitops approve, or revert the commit",
        )
        deletions.held = held
        deletions.problems.append(Diagnostic(Code.DELETION_HELD, message, hint=hint))
    return deletions


def _left_git(kind: str, facts: RepoFacts, memo: Memo) -> Iterable[str]:
    live = facts.live[kind]
    return memo.derive(
        f"{kind} left git",
        live,
        lambda key: None if (kind, key) in facts.manifests else source_of(live[key].obj) or None,
    )


def _with_reason(obj: Json) -> str:
    reasons = (each["message"] for each in obj.get("status", {}).get("problems", []))
    return title_of(obj) + next((f" ({reason})" for reason in reasons), "")


def perhaps_renamed(
    absent: dict[Identity, Json], refused: Iterable[Manifest], present: ClusterSnapshot
) -> set[Identity]:
    """A new object that cannot be applied may be an old one under a new name. Its file or its namespaces tell which."""
    new = [each for each in refused if each.resource.key not in present.objects.get(each.kind, {})]
    files = {manifest.origin.file for manifest in new}
    wanted = {ns for each in new if isinstance(each.resource, Team) for ns in each.resource.spec.namespaces}
    teams = present.objects.get("Team", {}) if wanted else {}
    listed = {name: live.obj["spec"].get("namespaces", []) for name, live in teams.items()}
    renamed = {name for name, namespaces in listed.items() if wanted.intersection(namespaces)}
    # A policy has nothing else to be known by, and its Teams must not be left with neither.
    has_policy = any(each.kind == "TeamPolicy" for each in new)
    spared = {namespace for name in renamed for namespace in listed[name]}
    return {
        (kind, key)
        for (kind, key), obj in absent.items()
        if source_of(obj) in files
        or (kind == "TeamPolicy" and has_policy)
        or (key in renamed if kind == "Team" else key.rpartition("/")[0] in spared)
    }


def _held(leaving: Collection[str], held_before: Collection[str], present: ClusterSnapshot) -> list[str]:
    """When too many Teams go, the other deletions wait with them, so that a Team that stays keeps its
    bundle and its cell. A Team that is held stays so until it is approved or is back in git.
    """
    teams = {name: live.obj for name, live in present.objects["Team"].items() if not is_terminating(live.obj)}
    staying = [team for name, team in teams.items() if f"Team {name}" not in leaving]
    going = len(teams) - len(staying)
    if (
        going > MOST_TEAMS
        # Each of these takes a namespace with it.
        or sum(title.startswith("Environment ") for title in leaving) > MOST_ENVIRONMENTS
        or (going and going * 2 > sum(1 for team in teams.values() if source_of(team)))
        or any(title.startswith(("Team ", "Environment ")) for title in held_before)
    ):
        return sorted({*leaving, *held_before})
    in_use = {f"Cell {key}" for team in staying for key in seats_of(team)}
    # Without their settings, the Teams would get the default roles, which may be wider.
    return sorted((in_use | ({"PlatformSettings default"} if staying else set())).intersection(leaving))
