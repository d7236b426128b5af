"""Markdown in which users' text stays text: it makes no link, mention, heading, HTML or forge command."""

import re
from collections.abc import Sequence

from gitops.model.diagnostics import printable, shorten

_LONGEST_LINE = 600


def code(text: str) -> str:
    text = shorten(printable(text), _LONGEST_LINE)
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text.strip() else f"`{text}`"


def fenced(text: str, language: str) -> str:
    body = "\n".join(shorten(printable(line), _LONGEST_LINE) for line in text.split("\n"))
    fence = "`" * max(_longest_run(body) + 1, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def within(items: Sequence[str], room: int) -> list[str]:
    """The whole items that fit in so many bytes, and then how many did not."""
    kept = []
    for item in items:
        if (size := len(item.encode()) + 1) <= room:
            kept.append(item)
            room -= size
    left = len(items) - len(kept)
    return kept + [f"\n*{left} more did not fit.*"] * bool(left)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
