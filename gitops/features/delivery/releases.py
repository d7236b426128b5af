"""Releases: the commits that changed what is wanted, and what each one changed."""

import hashlib
import json
from collections.abc import Mapping

from pydantic import Field

from gitops.bundles.content import Content
from gitops.model import limits, markdown
from gitops.model.base import Model, Resource
from gitops.model.diagnostics import some
from gitops.model.packed import Packed
from gitops.model.snapshot import Commit

MOST_RELEASES = 100
_NOTES_BYTES = 60_000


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

    @property
    def notes(self) -> str:
        items = [f"- {action} {markdown.code(title)}" for title, action in self.changes.items()]
        heading = f"{markdown.code(self.subject)} by {markdown.code(self.author)}"
        return "\n".join([heading, "", *markdown.within(items, _NOTES_BYTES)])


class History(Packed):
    releases: list[Release] = Field(default=[])
    """Newest first."""
    fingerprints: dict[str, str] = Field(default={})
    """Of each object as of the newest, so that the next can be told from it after a restart."""
    lacks_fingerprints: bool = False
    """Whether there were too many to store. A change that arrives while no controller runs is then not logged."""

    def trimmed(self) -> "History":
        """Small enough for a ConfigMap. Older releases go first, then the fingerprints, then the list of changes."""
        if (
            len(self.model_dump_json().encode()) <= limits.OBJECT_BYTES
            or len(self.pack()) <= limits.OBJECT_BYTES
        ):
            return self
        if (
            len(History(releases=self.releases[:1], fingerprints=self.fingerprints).pack())
            > limits.OBJECT_BYTES
        ):
            if self.fingerprints:
                return History(releases=self.releases, lacks_fingerprints=True).trimmed()
            changes = list(self.releases[0].changes.items())
            newest = self.releases[0].model_copy(update={"changes": dict(changes[: len(changes) // 2])})
            return self.model_copy(update={"releases": [newest]}).trimmed()
        return self.model_copy(update={"releases": self.releases[: len(self.releases) * 3 // 4]}).trimmed()

    def after(
        self, commit: Commit, fingerprints: Mapping[str, str], now: str, *, since: str | None, wants_tag: bool
    ) -> "History":
        """Itself, if nothing that is wanted has changed. `since` is the commit that was synced before."""
        old = self.fingerprints
        changes = {
            title: "added" if title not in old else "changed" if title in fingerprints else "removed"
            for title in sorted({title for title, _ in old.items() ^ fingerprints.items()})
        }
        if not changes:
            return self
        earlier, author = self.releases, _authors(commit, since)
        # One commit can take effect in steps, as when its deletions are approved later.
        if earlier and earlier[0].revision == commit.id:
            first, *earlier = earlier
            changes, now, author = changes | first.changes, first.released, first.author
        release = Release(
            version=commit.version,
            revision=commit.id,
            author=author,
            subject=commit.subject,
            committed=commit.time,
            released=now,
            changes=dict(sorted(changes.items())),
            wants_tag=wants_tag,
        )
        return History(releases=[release, *earlier][:MOST_RELEASES], fingerprints=dict(fingerprints))


def _authors(commit: Commit, since: str | None) -> str:
    ids = list(commit.ancestors)
    covered = ids[: ids.index(since)] if since in ids else []
    return some(list(dict.fromkeys([commit.author, *(commit.ancestors[each] for each in covered)])))


def fingerprint(resource: Resource, content: Content | None) -> str:
    """Comments, line numbers, file names and ignored keys do not count."""
    wanted = [resource.model_dump(exclude_defaults=True), content.meaning if content else None]
    return hashlib.sha256(json.dumps(wanted, sort_keys=True).encode()).hexdigest()[:16]
