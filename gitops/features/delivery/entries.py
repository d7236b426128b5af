"""The journal: who did what, and when. Releases have a log of their own, and are merged in when it is read."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from pydantic import Field

from gitops.features.delivery.releases import History, Release
from gitops.model import limits
from gitops.model.base import Model
from gitops.model.packed import Packed

MOST_ENTRIES = 200


class Entry(Model):
    kind: str = ""
    """release, rollback, blocked, hold, approval, pause, resume, pin, unpin, promotion, evacuation or move.
    Of a Team's own repository, push or restore.
    """
    at: str = ""
    by: str = ""
    """A Kubernetes user, or the authors of a commit. Empty if it is not known."""
    version: str = ""
    """Of the commit that it is about."""
    text: str = ""
    """What happened. It names no Team, since whoever may see one of the objects is shown it."""
    detail: str = ""
    """A commit's subject, or the reason that a person gave."""
    objects: dict[str, str] = Field(default={})
    """What became of each object, by `Kind name`. Empty if the entry is about the whole sync."""
    order: float = 0
    """A finer time, which orders what happened within one second."""

    @classmethod
    def of(cls, release: Release) -> "Entry":
        rollback = release.rollback
        return cls(
            kind="rollback" if rollback else "release",
            at=release.released,
            by=release.by,
            version=release.version,
            text=f"Rolled back from version {rollback.left}" if rollback else "",
            detail="" if rollback else release.subject,
            objects=release.changes,
            order=release.order,
        )

    def about(self, wanted: Callable[[str], bool]) -> "Entry | None":
        """With only the wanted objects. None if it is only about others."""
        objects = {title: outcome for title, outcome in self.objects.items() if wanted(title)}
        return self.model_copy(update={"objects": objects}) if objects or not self.objects else None

    @property
    def lists_changes(self) -> bool:
        return self.kind in ("release", "rollback")

    @property
    def groups(self) -> dict[str, list[str]]:
        """The objects by what became of them, the removed ones first."""
        groups: dict[str, list[str]] = {"removed": [], "added": []}
        for title, outcome in self.objects.items():
            groups.setdefault(outcome, []).append(title)
        return {outcome: titles for outcome, titles in groups.items() if titles}


class Journal(Packed):
    entries: list[Entry] = Field(default=[])
    """Newest first."""
    known: dict[str, dict[str, str]] = Field(default={})
    """What was in force when it was last written, by kind, so that a restart repeats nothing."""

    def trimmed(self) -> "Journal":
        """Small enough for a ConfigMap. The oldest entries go first."""
        journal = self.model_copy(update={"entries": self.entries[:MOST_ENTRIES]})
        while journal.entries and len(journal.pack()) > limits.OBJECT_BYTES:
            journal = self.model_copy(update={"entries": journal.entries[: len(journal.entries) * 3 // 4]})
        return journal


def timeline(history: History, journal: Journal, pushes: Iterable[Entry] = ()) -> Iterator[Entry]:
    """Newest first."""
    # A removal that ended while a later commit was being written is stored as the older of the two.
    releases = map(Entry.of, sorted(history.releases, key=attrgetter("released", "order"), reverse=True))
    return heapq.merge(journal.entries, releases, pushes, key=attrgetter("at", "order"), reverse=True)
