"""Jenkins's grammar of schedules, which is not that of other crons."""

import re
from collections.abc import Iterator
from functools import cache
from pkgutil import get_data
from typing import NamedTuple

from gitops.model.diagnostics import did_you_mean, quote


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    high_for_hash: int


_FIELDS = (
    _Field("minute", 0, 59, 59),
    _Field("hour", 0, 23, 23),
    _Field("day of the month", 1, 31, 28),
    _Field("month", 1, 12, 12),
    _Field("day of the week", 0, 7, 6),
)
_ALIASES = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_TERM = re.compile(
    r"([0-9]{1,9})|(?:([0-9]{1,9})-([0-9]{1,9})|\*|H|H\(([0-9]{1,9})-([0-9]{1,9})\))(?:/([0-9]{1,9}))?"
)
_JAVA_ONLY_ZONES = (
    "ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT PNT PRT PST SST VST"
)
_EXAMPLE = 'write minute, hour, day of the month, month and day of the week, as in "H 2 * * 1-5"'
_MINUTES_A_DAY = 24 * 60

CronFault = tuple[int, str, str | None]
"""How many lines come before it, what is wrong, and a hint."""


def cron_faults(text: str) -> Iterator[CronFault]:
    lines = [line.strip(" \t\r") for line in text.split("\n")]
    for before, line in enumerate(lines):
        yield from ((before, *fault) for fault in _line_faults(line, is_first=not before))
    if all(not line or line.startswith(("#", "TZ=")) for line in lines):
        yield 0, "it has no schedule", _EXAMPLE


def _line_faults(line: str, *, is_first: bool) -> Iterator[tuple[str, str | None]]:
    if not line or line.startswith("#") or line in _ALIASES:
        return
    if line.startswith("TZ="):
        if not is_first:
            yield "only the first line may name a time zone", "move it to the top"
        elif (zone := line.removeprefix("TZ=")) not in _zones():
            hint = "give it a line of its own, with a name such as TZ=Europe/Berlin"
            yield f"there is no time zone {quote(zone)}", did_you_mean(zone, sorted(_zones())) or hint
    elif line.startswith("@"):
        yield f"there is no alias {quote(line)}", did_you_mean(line, _ALIASES) or f"use {', '.join(_ALIASES)}"
    elif len(words := re.split(r"[ \t]+", line)) != len(_FIELDS):
        hint = "put a comment on a line of its own" if "#" in line else _EXAMPLE
        yield f"a schedule has 5 fields, and this has {len(words)}", hint
    else:
        for field, word in zip(_FIELDS, words, strict=True):
            faults = filter(None, (_term_fault(term, field) for term in word.split(",")))
            if fault := next(faults, None):
                yield f"the {field.name} {quote(word)} {fault[0]}", fault[1]


def _term_fault(term: str, field: _Field) -> tuple[str, str | None] | None:
    if not (match := _TERM.fullmatch(term)):
        hint = "use numbers, *, H, 1-5, H(1-5), */15, H/15 and commas; Jenkins knows no names, ?, L or 5/15"
        return "cannot be read", hint
    *ends, step = (int(group) if group else None for group in match.groups())
    given, is_hashed = [end for end in ends if end is not None], term.startswith("H")
    if not all(field.low <= end <= field.high for end in given):
        return f"is not within {field.low} to {field.high}", None
    low, high = (given[0], given[-1]) if given else (field.low, field.high_for_hash)
    if low > high:
        return "has a range that runs backwards", "write two ranges with a comma between them"
    if step == 0:
        return "has a step of 0", None
    if is_hashed and step and step > high - low + 1:
        return (
            f"has a step above {high - low + 1}",
            "for a longer interval, use the next field, as in H H/2 * * * for every two hours",
        )
    return None


@cache
def _zones() -> frozenset[str]:
    """From a package, so that `check` and the controller agree whatever their machines have."""
    listed = get_data("tzdata", "zones")
    assert listed, "the package tzdata is not installed"
    known = listed.decode().split() + _JAVA_ONLY_ZONES.split()
    return frozenset(known) - {"Factory", "ROC"}


def every(minutes: int) -> str:
    """A schedule that fires about that often, and at least once a day. To Jenkins `H/1` means once, not each."""
    if minutes < 60:
        return "* * * * *" if minutes == 1 else f"H/{min(minutes, 30)} * * * *"
    if minutes < _MINUTES_A_DAY:
        return "H * * * *" if minutes < 120 else f"H H/{min(minutes // 60, 12)} * * *"
    return "H H * * *"
