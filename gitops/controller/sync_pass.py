"""What one pass of the sync has found so far. Its steps share it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from gitops.core.diagnostics import Diagnostic
from gitops.core.manifests import Manifest
from gitops.core.repo_facts import RepoFacts
from gitops.core.repository import Repository
from gitops.kube.errors import ApiError

T = TypeVar("T")

_CONCURRENT_WRITES = 16


@dataclass
class SyncPass:
    repository: Repository
    facts: RepoFacts
    blocked: dict[tuple[str, str], list[Diagnostic]]
    """The manifests that were not applied, by kind and key, each with why."""
    problems: list[Diagnostic] = field(default_factory=list)
    """What else keeps the commit from being applied whole."""
    frozen_bundles: set[str] = field(default_factory=set)
    """The bundles of blocked and paused Teams. They stay as they are, with the rest of those Teams."""
    withheld_bundles: set[str] = field(default_factory=set)
    """Those of them that git has a change for."""
    paused_namespaces: dict[str, str] = field(default_factory=dict)
    """Each with its paused Team. Their Environments stay as they are."""
    held: list[str] = field(default_factory=list)
    failure: ApiError | None = None
    is_settled: bool = False
    """Whether the reconcilers had caught up when it ended."""
    scope: set[tuple[str, str]] | None = None
    """If set, the pass is narrow: it looks at these objects alone, and all else stands as the last pass left it."""

    @property
    def manifests(self) -> Mapping[tuple[str, str], Manifest]:
        every = self.repository.manifests
        return (
            every if self.scope is None else {key: every[key] for key in sorted(self.scope) if key in every}
        )

    @property
    def revision(self) -> str:
        return self.repository.shelf.snapshot.revision or ""


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]]) -> None:
    """Starts the items in order, several at a time."""
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)

    async with asyncio.TaskGroup() as group:
        for _ in range(_CONCURRENT_WRITES):
            group.create_task(worker())
