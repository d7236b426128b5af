"""Which deletions wait for a person."""

import hashlib
from collections.abc import Collection, Sequence

MOST_TEAMS = 5


def held(leaving: Sequence[str], teams_from_git: int, occupied_cells: Collection[str]) -> list[str]:
    """Of the objects that left git, each as `Kind key`, those that need approval.

    When too many Teams go, the rest of the commit's deletions wait with them, so that a Team that
    stays keeps its bundle and its cell.
    """
    teams = sum(title.startswith("Team ") for title in leaving)
    if teams > MOST_TEAMS or teams * 2 > teams_from_git:
        return sorted(leaving)
    return sorted(title for title in leaving if title in {f"Cell {key}" for key in occupied_cells})


def approval_of(titles: Sequence[str]) -> str:
    """The token that approves exactly this set."""
    return hashlib.sha256("\n".join(sorted(titles)).encode()).hexdigest()[:32]
