"""What has left git, and which of those deletions wait for a person."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from gitops.core.diagnostics import Diagnostic
from gitops.core.repository import Repository
from gitops.core.rules.clouds import still_online
from gitops.model.team import Team

MOST_TEAMS = 5
MOST_ENVIRONMENTS = 5

Identity = tuple[str, str]


def leaving(
    repository: Repository,
    sources: Mapping[Identity, str],
    claims: Mapping[str, Sequence[str]],
    blocked: Collection[Identity],
    frozen: Collection[Identity],
    online_clouds: Collection[str],
) -> tuple[list[Identity], list[Diagnostic]]:
    """Of the objects from git, each with its file, those that are to go; and the doubts that keep others.

    `claims` has the namespaces of each Team that exists.
    """
    if repository.unreadable:
        return [], []
    # A new object that cannot be applied may be an old one renamed. Its file or its namespaces tell which.
    stuck = [repository.manifests[identity] for identity in blocked if identity not in sources]
    files = {manifest.origin.file for manifest in stuck}
    wanted = {ns for each in stuck if isinstance(each.resource, Team) for ns in each.resource.spec.namespaces}
    renamed = {name for name, namespaces in claims.items() if wanted.intersection(namespaces)}
    spared = {namespace for name in renamed for namespace in claims[name]}
    going, doubts = [], []
    for (kind, key), source in sorted(sources.items()):
        if (kind, key) in repository.manifests:
            continue
        is_renamed = source in files or (
            key in renamed if kind == "Team" else key.rpartition("/")[0] in spared
        )
        if doubt := repository.hides(source):
            doubts.append(doubt)
        elif kind == "SharedCloud" and key in online_clouds:
            doubts.append(still_online(key, source))
        elif not is_renamed and (kind, key) not in frozen:
            going.append((kind, key))
    return going, doubts


def held(
    going: Collection[str],
    teams_from_git: int,
    occupied_cells: Collection[str],
    *,
    teams_stay: bool,
    held_before: Collection[str] = (),
) -> list[str]:
    """Of the objects that left git, each as `Kind key`, those that need approval.

    When too many Teams go, the other deletions wait with them, so that a Team that stays keeps its
    bundle and its cell. A Team that is held stays so until it is approved or is back in git.
    """
    teams = sum(title.startswith("Team ") for title in going)
    # Each of these takes a namespace with it.
    environments = sum(title.startswith("Environment ") for title in going)
    if (
        teams > MOST_TEAMS
        or environments > MOST_ENVIRONMENTS
        or teams * 2 > teams_from_git
        or any(title.startswith(("Team ", "Environment ")) for title in held_before)
    ):
        return sorted({*going, *held_before})
    # Without their settings, the Teams would get the default roles, which may be wider.
    in_use = {f"Cell {key}" for key in occupied_cells} | (
        {"PlatformSettings default"} if teams_stay else set()
    )
    return sorted(in_use.intersection(going))


def approval_of(titles: Sequence[str]) -> str:
    """The token that approves exactly this set."""
    return hashlib.sha256("\n".join(sorted(titles)).encode()).hexdigest()[:32]
