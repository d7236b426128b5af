"""The entries of `jobs.yaml`."""

import re
from collections.abc import Iterator
from typing import Any

from gitops.core.codes import Code
from gitops.core.content import Job
from gitops.core.diagnostics import Diagnostic, Origin, child, did_you_mean, quote
from gitops.core.scalars import text_of, type_name
from gitops.model.constraints import REPO_PATH
from gitops.model.git_urls import parse_git_url

_KEYS = ("name", "repoURL", "scriptPath", "branch", "credentialsId")
# Jenkins refuses these characters in an item's name, and a name that ends in a dot.
_SEGMENT = r"(?! )[^?*/\\%!@#$^&|<>\[\]:;]{1,200}(?<![. ])"
_NAME = re.compile(rf"{_SEGMENT}(?:/{_SEGMENT}){{0,9}}")


class JobList:
    """The jobs of one bundle, in order. A bad entry is reported and left out."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.skipped: list[Diagnostic] = []
        # Jenkins compares item names without regard to case.
        self._taken: set[str] = set()
        self._folders: set[str] = set()

    def add(self, entry: Any, path: str, origin: Origin) -> None:
        faults = [
            Diagnostic(
                Code.JOB_SKIPPED, f"the job is skipped: {message}", child(path, key) if key else path, hint
            )
            for key, message, hint in self._faults(entry)
        ]
        self.skipped += map(origin.locate, faults)
        if not faults:
            job = Job.model_validate(
                {key: text_of(value) for key, value in entry.items() if value is not None}
            )
            self.jobs.append(job)
            self._taken.add(job.name.lower())
            self._folders.update(folders_of(job.name.lower()))

    def _faults(self, entry: Any) -> Iterator[tuple[str, str, str | None]]:
        if not isinstance(entry, dict):
            yield "", f"it is {type_name(entry)}, not a map", "give it a name and a repoURL"
            return
        for key in ("name", "repoURL"):
            if entry.get(key) is None:
                yield key, f"{key} is required", None
        for key, value in entry.items():
            if key not in _KEYS:
                yield key, "there is no such field", did_you_mean(key, _KEYS) or f"use {', '.join(_KEYS)}"
            elif isinstance(value, dict | list) or value == "" or not text_of(value).isprintable():
                yield key, f"{key} must be one line of text", None
            elif value is not None and (fault := self._value_fault(key, text_of(value))):
                yield key, *fault

    def _value_fault(self, key: str, text: str) -> tuple[str, str | None] | None:
        if key == "name":
            name = text.lower()
            if not _NAME.fullmatch(text):
                return (
                    f"Jenkins refuses the name {quote(text)}",
                    "use letters, digits, -, _ and / for subfolders",
                )
            if name in self._taken or name in self._folders or self._taken.intersection(folders_of(name)):
                return f"{quote(text)} clashes with an earlier job or its folder", "rename one"
        if key == "repoURL":
            url = parse_git_url(text)
            if url and url.has_secret:
                return "repoURL holds credentials", "name a credential in credentialsId, and rotate this one"
            if not url or url.scheme not in ("https", "http", "ssh", "git"):
                return "repoURL must be an https or ssh URL", None
        if key == "scriptPath" and not REPO_PATH.accepts(text):
            return f"scriptPath must be {REPO_PATH.allowed}", None
        return None


def folders_of(name: str) -> list[str]:
    """The folders above a job, outermost first."""
    return [name[:end] for end, char in enumerate(name) if char == "/"]
