"""Releases: the commits that changed what is wanted, and what each one changed."""

import hashlib
import json
from collections.abc import Collection, Mapping

from pydantic import Field

from gitops.bundles.content import Content
from gitops.model import limits, markdown
from gitops.model.base import Model, Resource
from gitops.model.diagnostics import some
from gitops.model.packed import Packed
from gitops.model.snapshot import Commit

MOST_RELEASES = 100
_NOTES_BYTES = 60_000


class Rollback(Model):
    left: str
    """The version that the cluster was at before."""
    by: str = ""
    """Who pinned or promoted the older commit."""


class Release(Model):
    version: str
    revision: str
    author: str
    """Of every commit that it covers, newest first. Several may arrive between two syncs."""
    subject: str
    committed: str
    released: str
    changes: dict[str, str]
    """`added`, `changed` or `removed`, by `Kind name`. A Team has changed if its bundle has."""
    wants_tag: bool = False
    is_one_commit: bool = False
    """Whether it is known that its own commit, and no other that arrived with it, made the changes."""
    rollback: Rollback | None = None
    order: float = 0
    """The controller's clock when it began. It orders what happened within one second."""

    @classmethod
    def of(cls, commit: Commit, since: str | None, rollback: Rollback | None = None) -> "Release":
        """With no changes yet. `since` is the commit that was synced before."""
        ids = list(commit.ancestors)
        covered = ids[: ids.index(since)] if since in ids else []
        return cls(
            version=commit.version,
            revision=commit.id,
            author=some(list(dict.fromkeys([commit.author, *(commit.ancestors[each] for each in covered)]))),
            subject=commit.subject,
            committed=commit.time,
            released="",
            changes={},
            is_one_commit=since in (*ids[:1], commit.parent),
            rollback=rollback,
        )

    @property
    def by(self) -> str:
        """A rollback is not the doing of the old commit's author."""
        return self.rollback.by if self.rollback else self.author

    def making(self, changes: Mapping[str, str], **update: object) -> "Release":
        return self.model_copy(update={"changes": dict(sorted(changes.items())), **update})

    @property
    def notes(self) -> str:
        items = [f"- {action} {markdown.code(title)}" for title, action in self.changes.items()]
        heading = f"{markdown.code(self.subject)} by {markdown.code(self.author)}"
        return "\n".join([heading, "", *markdown.within(items, _NOTES_BYTES)])


class History(Packed):
    # It is packed for each commit, and is mostly digests, which more effort would hardly shrink.
    compression = 4

    releases: list[Release] = Field(default=[])
    """Newest first."""
    fingerprints: dict[str, str] = Field(default={})
    """Of each object as of the newest, so that the next can be told from it after a restart."""
    lacks_fingerprints: bool = False
    """Whether there were too many to store. A change that arrives while no controller runs is then not logged."""
    leaving: list[Release] = Field(default=[])
    """The objects that have left git and are still in the cluster, under the commits that removed them."""

    def trimmed(self) -> "History":
        """Small enough for a ConfigMap. Older releases go first, then the fingerprints, then the list of changes."""
        if (
            len(self.model_dump_json().encode()) <= limits.OBJECT_BYTES
            or len(self.pack()) <= limits.OBJECT_BYTES
        ):
            return self
        if len(self.model_copy(update={"releases": self.releases[:1]}).pack()) > limits.OBJECT_BYTES:
            if self.fingerprints:
                return self.model_copy(update={"fingerprints": {}, "lacks_fingerprints": True}).trimmed()
            if self.leaving:
                return self.model_copy(update={"leaving": []}).trimmed()
            changes = list(self.releases[0].changes.items())
            newest = self.releases[0].model_copy(update={"changes": dict(changes[: len(changes) // 2])})
            return self.model_copy(update={"releases": [newest]}).trimmed()
        return self.model_copy(update={"releases": self.releases[: len(self.releases) * 3 // 4]}).trimmed()

    def after(
        self,
        origin: Release,
        fingerprints: Mapping[str, str],
        leaving: Collection[str] = (),
        now: str = "",
        order: float = 0,
    ) -> "History":
        """Itself, if nothing has changed. `origin` is the commit being synced, and `leaving` what it no longer
        has and the cluster still does. When such an object goes, it counts for the commit that removed it,
        at the moment `now`, of which `order` is the finer form.
        """
        old = self.fingerprints
        changes = {
            title: "added" if title not in old else "changed" if title in fingerprints else "removed"
            for title, _ in old.items() ^ fingerprints.items()
        }
        known = {title for each in self.leaving for title in each.changes}
        if not changes and known == set(leaving):
            return self
        releases = self.releases
        waiting: list[Release] = []
        for earlier in reversed(self.leaving):
            gone = {title: changes.pop(title) for title in earlier.changes if changes.get(title) == "removed"}
            releases = _with(releases, earlier.making(gone, released=now, order=order))
            staying = {title: action for title, action in earlier.changes.items() if title in leaving}
            waiting = _with(waiting, earlier.making(staying))
        return History(
            releases=_with(releases, origin.making(changes))[:MOST_RELEASES],
            fingerprints=dict(fingerprints),
            leaving=_with(waiting, origin.making(dict.fromkeys(set(leaving) - known, "removed"))),
        )


def _with(releases: list[Release], new: Release) -> list[Release]:
    if not new.changes:
        return releases
    # One commit can take effect in steps, as when its deletions are approved later.
    if releases and (first := releases[0]).revision == new.revision:
        return [first.making(new.changes | first.changes, wants_tag=new.wants_tag), *releases[1:]]
    return [new, *releases]


def fingerprint(resource: Resource, content: Content | None) -> str:
    """Comments, line numbers, file names and ignored keys do not count."""
    wanted = [resource.model_dump(exclude_defaults=True), content.meaning if content else None]
    return hashlib.sha256(json.dumps(wanted, sort_keys=True).encode()).hexdigest()[:16]
