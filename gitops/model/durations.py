"""The two ways to write a length of time: Go durations and whole days."""

import re
from fractions import Fraction

_SECONDS = {
    "ns": Fraction(1, 10**9),
    "us": Fraction(1, 10**6),
    "\N{MICRO SIGN}s": Fraction(1, 10**6),
    "\N{GREEK SMALL LETTER MU}s": Fraction(1, 10**6),
    "ms": Fraction(1, 1000),
    "s": Fraction(1),
    "m": Fraction(60),
    "h": Fraction(3600),
}
_TERM = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"
_DURATION = rf"\+?(?:{_TERM})+"
_DAYS = re.compile(r"([1-9][0-9]{0,8})d")
_LONGEST_DURATION_TEXT = 64


def parse_duration(text: str) -> float | None:
    """Seconds in a Go duration such as `1h30m`, or None if it is not one."""
    if len(text) > _LONGEST_DURATION_TEXT or not re.fullmatch(_DURATION, text):
        return None
    return float(sum(Fraction(number) * _SECONDS[unit] for number, unit in re.findall(_TERM, text)))


def parse_days(text: str) -> int | None:
    match = _DAYS.fullmatch(text)
    return int(match[1]) if match else None
