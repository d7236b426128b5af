"""The entries of `jobs.yaml`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gitops.bundles.content import Job
from gitops.bundles.jenkins_text import folded
from gitops.model.codes import Code
from gitops.model.constraints import REPO_PATH
from gitops.model.diagnostics import Diagnostic, Findings, Origin, child, did_you_mean, quote
from gitops.model.git_urls import parse_git_url
from gitops.yaml.scalars import text_of, type_name

_KEYS = ("name", "repoURL", "scriptPath", "branch", "credentialsId")
# Jenkins refuses these characters in an item's name, and a name that ends in a dot.
_SEGMENT = r"(?! )[^?*/\\%!@#$^&|<>\[\]:;]{1,200}(?<![. ])"
_NAME = re.compile(rf"{_SEGMENT}(?:/{_SEGMENT}){{0,9}}")
# Each segment names a directory. Ten of these, each under `jobs/`, take 2,610 of a path's 4,096 bytes.
_SEGMENT_BYTES = 255

Fault = tuple[str, str, str | None]
"""The key at fault, what is wrong, and a hint."""


class JobList:
    """The jobs of one bundle, in order. A bad entry is reported and left out."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.skipped = Findings()
        # Jenkins compares item names without regard to case.
        self._taken: set[str] = set()
        self._folders: set[str] = set()

    def add(self, entry: Any, path: str, origin: Origin) -> None:
        faults = (
            Diagnostic(
                Code.JOB_SKIPPED, f"the job is skipped: {message}", child(path, key) if key else path, hint
            )
            for key, message, hint in self._faults(entry)
        )
        if not self.skipped.take(map(origin.locate, faults)):
            job = Job.model_validate(
                {key: text_of(value) for key, value in entry.items() if value is not None}
            )
            self.jobs.append(job)
            self._taken.add(folded(job.name))
            self._folders.update(folders_of(folded(job.name)))

    def _faults(self, entry: Any) -> Iterator[Fault]:
        if not isinstance(entry, dict):
            yield "", f"it is {type_name(entry)}, not a map", "give it a name and a repoURL"
            return
        if entry.get("name") is None:
            yield "name", "name is required", None
        elif _is_one_line(entry["name"]):
            yield from self._name_faults(text_of(entry["name"]))
        yield from source_faults(entry, _KEYS)

    def _name_faults(self, text: str) -> Iterator[Fault]:
        name = folded(text)
        if not _NAME.fullmatch(text):
            hint = "use letters, digits, -, _ and / for subfolders"
            yield "name", f"Jenkins refuses the name {quote(text)}", hint
        elif (size := max(len(segment.encode()) for segment in text.split("/"))) > _SEGMENT_BYTES:
            message = f"a part of its name takes {size} bytes of UTF-8, and a directory's name at most {_SEGMENT_BYTES}"
            yield "name", message, "shorten it"
        elif name in self._taken or name in self._folders or self._taken.intersection(folders_of(name)):
            yield "name", f"{quote(text)} clashes with an earlier job or its folder", "rename one"


def source_faults(entry: dict[str, Any], keys: Sequence[str]) -> Iterator[Fault]:
    """Of a map that says where in git a Jenkinsfile is."""
    if entry.get("repoURL") is None:
        yield "repoURL", "repoURL is required", None
    for key, value in entry.items():
        if key not in keys:
            yield key, "there is no such field", did_you_mean(key, keys) or f"use {', '.join(keys)}"
        elif not _is_one_line(value):
            yield key, f"{key} must be one line of text", None
        elif key == "repoURL" and value is not None:
            url = parse_git_url(text_of(value))
            if url and url.has_secret:
                yield (
                    key,
                    "repoURL holds credentials",
                    "name a credential in credentialsId, and rotate this one",
                )
            elif not url or url.scheme not in ("https", "http", "ssh", "git"):
                yield key, "repoURL must be an https or ssh URL", None
        elif key == "scriptPath" and not REPO_PATH.accepts(text_of(value)):
            yield key, f"scriptPath must be {REPO_PATH.allowed}", None


def _is_one_line(value: Any) -> bool:
    return not isinstance(value, dict | list) and value != "" and text_of(value).isprintable()


def folders_of(name: str) -> list[str]:
    """The folders above a job, outermost first."""
    return [name[:end] for end, char in enumerate(name) if char == "/"]
