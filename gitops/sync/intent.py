"""The first half of a decision: what a repo asks for. It is all that `check` and `render` need."""

from collections.abc import Mapping
from typing import NamedTuple

from gitops.bundles.compose import Remotes
from gitops.cluster.snapshot import ClusterSnapshot
from gitops.repo.memo import Memo
from gitops.repo.repository import Repository
from gitops.sync.contents import Composed, Contents
from gitops.sync.facts import RepoFacts
from gitops.sync.hidden_patches import blocking_hidden_patches
from gitops.sync.holds import Holds


class Intent(NamedTuple):
    repository: Repository
    facts: RepoFacts
    holds: Holds
    contents: Contents


def intent_of(
    repository: Repository,
    present: ClusterSnapshot,
    remotes: Remotes,
    memo: Memo,
    composed: Mapping[str, Composed] | None = None,
) -> Intent:
    repository = blocking_hidden_patches(repository, present)
    facts = RepoFacts(repository, present, memo)
    holds = Holds(facts, memo)
    return Intent(
        repository, facts, holds, Contents(repository, present, remotes, facts, holds, memo, composed)
    )
