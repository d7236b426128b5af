"""Whether git and the cluster agree, as the objects' statuses tell it."""

from dataclasses import dataclass
from typing import Self

from gitops.cluster import apis
from gitops.kube.client import Client
from gitops.kube.status import condition_of
from gitops.model import names
from gitops.model.codes import Code
from gitops.model.live import source_of
from gitops.objects import Json, annotations_of, is_terminating, key_of


def readiness_of(obj: Json) -> tuple[bool, str, str]:
    """Whether it is Ready, with the reason and the message. A status that is behind does not count."""
    status, ready = obj.get("status", {}), condition_of(obj, "Ready")
    if is_terminating(obj):
        return (
            False,
            "Deleting",
            "its agent pods are being deleted" if obj["kind"] == "Team" else "it is being deleted",
        )
    revision = annotations_of(obj).get(names.REVISION_ANNOTATION) if source_of(obj) else None
    outdated = (
        obj["kind"] == "Team" and revision not in (None, status.get("revision")) and not status.get("paused")
    )
    if status.get("observedGeneration") != obj["metadata"]["generation"] or (
        outdated and ready.get("status") == "True"
    ):
        return False, "Progressing", "the controller has not acted on the latest change yet"
    return ready.get("status") == "True", ready.get("reason", ""), ready.get("message", "")


def loaded_of(obj: Json) -> Json:
    """The `Loaded` condition of a Cell or a tenant. It is empty for a Team that has no pipelines."""
    loaded = condition_of(obj, "Loaded")
    if obj["kind"] == "Team" and obj["spec"].get("pipelines") is None and not loaded:
        return {}
    if loaded.get("observedGeneration") != obj["metadata"]["generation"]:
        message = "the controller has not acted on the latest change yet"
        return {"type": "Loaded", "status": "Unknown", "reason": "Progressing", "message": message}
    return loaded


def jenkins_of(obj: Json) -> tuple[str, str]:
    """One word for what Jenkins does with a Cell or a tenant, and why. Both are empty for any other Team."""
    if (reachable := condition_of(obj, "Reachable")).get("status") == "False":
        return "unreachable", reachable["message"]
    loaded = loaded_of(obj)
    words = {"True": "loaded", "False": "failed", "Unknown": "unknown"}
    return (words.get(loaded["status"], "unknown"), loaded["message"]) if loaded else ("", "")


@dataclass(frozen=True)
class Overview:
    repo: Json | None
    teams: list[Json]
    cells: list[Json]

    @classmethod
    async def read(cls, client: Client) -> Self:
        # In this order the Teams are never older than the commit that the repo reports.
        repo = await client.get(apis.CONFIG_REPO, names.SINGLETON)
        return cls(repo, await client.list_all(apis.TEAM), await client.list_all(apis.CELL))

    @property
    def repo_status(self) -> Json:
        return self.repo.get("status", {}) if self.repo else {}

    @property
    def is_ready(self) -> bool:
        return all(readiness_of(obj)[0] for obj in filter(None, [self.repo, *self.teams, *self.cells]))

    @property
    def is_catching_up(self) -> bool:
        """A Team may then still be Ready for the commit before, as when only the settings have changed."""
        return any(each["reason"] == Code.PROGRESSING for each in self.repo_status.get("problems", []))

    def team(self, name: str) -> Json | None:
        return next((team for team in self.teams if key_of(team) == name), None)

    def has_handled(self, request: str) -> bool:
        """A later sync request, as from a push hook, may have replaced this one, and covers it."""
        latest = annotations_of(self.repo).get(names.SYNC_ANNOTATION) if self.repo else None
        return self.repo_status.get("lastHandledSync", "") in (request, latest)

    def has_observed(self, revision: str) -> bool:
        return str(self.repo_status.get("observedRevision", "")).startswith(revision)

    def has_released(self, revision: str) -> bool:
        return str(self.repo_status.get("releasedRevision", "")).startswith(revision)

    def holds_back(self, name: str) -> bool:
        """Whether git has something for this Team that the sync could not apply."""
        source = source_of(team) if (team := self.team(name)) else None
        problems = self.repo_status.get("problems", [])
        named = any(
            each.get("team") == name or (not each.get("team") and each.get("file", "") == source)
            for each in problems
        )
        return named or name in self.repo_status.get("blockedTeams", {})

    def has_applied(self, revision: str) -> bool:
        """The commit, or one of the fifty after it."""
        applied = [self.repo_status.get("appliedRevision", ""), *self.repo_status.get("appliedAncestors", [])]
        return any(commit and commit[: len(revision)] == revision[: len(commit)] for commit in applied)

    def to_json(self) -> Json:
        repo = self.repo and summary_of(self.repo) | {
            key: self.repo["spec"].get(key) for key in ("url", "ref", "path", "pin")
        }
        teams, cells = (
            [summary_of(obj) for obj in sorted(objects, key=key_of)] for objects in (self.teams, self.cells)
        )
        return {"ready": self.is_ready, "configRepo": repo, "teams": teams, "cells": cells}


def summary_of(obj: Json) -> Json:
    ready, reason, message = readiness_of(obj)
    identity = {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}
    return {**identity, "ready": ready, "reason": reason, "message": message, **obj.get("status", {})}
