"""What a single field may hold, declared beside the field.

The API server stops at a schema fault before the webhook is asked, so these stay out of the CRDs.
The one validator reads them instead, and a refusal lists every fault at once.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from gitops.model.durations import parse_days, parse_duration

_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


@cache
def _compiled(regex: str) -> re.Pattern[str]:
    return re.compile(regex)


def xml_can_hold(text: str) -> bool:
    """Jenkins keeps its configuration as XML, and fails on text that it cannot write there and read back."""
    return re.search(_NOT_IN_XML, text) is None


class Required:
    """The field is present and not empty."""


class Unique:
    """No item of the list is repeated."""


class AtMost(NamedTuple):
    items: int


class Range(NamedTuple):
    low: int
    high: int

    @property
    def allowed(self) -> str:
        return f"{self.low} to {self.high}"

    def accepts(self, value: object) -> bool:
        return isinstance(value, int) and self.low <= value <= self.high


class OneOf(NamedTuple):
    choices: tuple[str, ...]

    @property
    def allowed(self) -> str:
        return " or ".join(self.choices)

    def accepts(self, value: object) -> bool:
        return value in self.choices


class Pattern(NamedTuple):
    regex: str
    allowed: str
    may_be_secret: bool = False
    """Keeps a value that is refused, such as a URL with a password, out of the message."""

    def accepts(self, value: object) -> bool:
        return isinstance(value, str) and _compiled(self.regex).fullmatch(value) is not None


class Duration(NamedTuple):
    low: str
    high: str

    @property
    def allowed(self) -> str:
        return f"a duration such as 90s or 1h30m, from {self.low} to {self.high}"

    def accepts(self, value: object) -> bool:
        low, seconds, high = (parse_duration(str(text)) for text in (self.low, value, self.high))
        return low is not None and seconds is not None and high is not None and low <= seconds <= high


class Days:
    allowed = "whole days, 1d to 3650d"

    def accepts(self, value: object) -> bool:
        return 1 <= (parse_days(str(value)) or 0) <= 3650


def has(kind: type, constraints: Iterable[object]) -> bool:
    return any(isinstance(each, kind) for each in constraints)


# On a list or a map, a value constraint applies to each item.
ValueConstraint = Range | OneOf | Pattern | Duration | Days

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_SUBDOMAIN = rf"(?=[^/]{{1,253}}(?:/|$)){_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_CONTROL = r"\x00-\x1f\x7f-\x9f"

DNS_LABEL = Pattern(_LABEL, "a DNS label: at most 63 of a-z, 0-9 and inner hyphens")
DNS_SUBDOMAIN = Pattern(_SUBDOMAIN, "a DNS name: at most 253 of a-z, 0-9 and inner hyphens or dots")
LABEL_KEY = Pattern(rf"(?:{_SUBDOMAIN}/)?{_WORD}", "a label key such as app or example.com/app")
LABEL_VALUE = Pattern(rf"(?:{_WORD})?", "at most 63 letters and digits, with inner hyphens, dots or _")
IDENTITY = Pattern(rf"(?!\s)[^{_CONTROL}]{{1,512}}(?<!\s)", "1 to 512 characters on one line, unpadded")
TOKEN = Pattern(rf"[^\s{_CONTROL}]{{1,512}}", "1 to 512 characters with no spaces")
FORGE_REPOSITORY = Pattern(
    r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}(?:/(?!\.\.?(?:/|$))[A-Za-z0-9_.-]{1,100}){1,20}",
    "a repository as owner/name",
)
HTTP_URL = Pattern(
    r"https?://(?:[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?(?:/[\w.~%/-]*)?",
    "an http or https URL with no credentials or query",
)
JOB_GLOB = Pattern(r"[^/][\s\S]{0,511}", "a job glob of 1 to 512 characters with no leading /")
JOB_PATH = Pattern(
    rf"(?=.{{1,512}}$)(?!(?:.*/)?\.{{0,2}}(?:/|$))[^\\{_CONTROL}]+",
    "a job's path inside its tenant's folder, such as deploy/prod",
)
CREDENTIAL_ID = Pattern(r"[A-Za-z0-9_.-]{1,200}", "at most 200 letters, digits, dots, - and _")
TEMPLATE_NAME = Pattern(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", "at most 100 letters, digits, dots, - and _")
ITEM_NAME = Pattern(r"[^/\\.\x00-\x1f][^/\\\x00-\x1f]{0,200}", "a file name with no folder and no extension")
FOLDER = Pattern(
    r"(?:[A-Za-z0-9][A-Za-z0-9_.-]{0,62}(?:/[A-Za-z0-9][A-Za-z0-9_.-]{0,62}){0,15})?",
    "empty, or a path such as europe/mobile with no / at either end",
)
GIT_REF = Pattern(
    rf"(?![-/.+])(?!.*(?:\.\.|//|/\.|@\{{))[^\s{_CONTROL}~^:?*\[\\]{{1,255}}(?<![/.])(?<!\.lock)",
    "a branch, tag or commit id that does not start with -",
)
REPO_PATH = Pattern(
    rf"(?!/)(?!(?:.*/)?\.\.(?:/|$))[^\\{_CONTROL}]{{0,1024}}",
    "a path inside the repository, with no leading /, no .. and no backslash",
)
