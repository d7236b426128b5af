"""The two readings of an unquoted YAML scalar: kubectl's for manifests, and a faithful one for bundles."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

Scalar = str | int | float | bool | None

_LONGEST_WORD, _MOST_WORDS = 40, 20_000


class Literal(str):
    """The text of a bundle scalar that YAML 1.2 does not read as a string, such as `1.10` or `0755`."""

    __slots__ = ()


class Dialect(NamedTuple):
    resolve: Callable[[str], Scalar]
    merge_overrides: bool
    """Whether `<<` replaces the keys written above it. The YAML spec says no; kubectl does."""
    words: dict[str, str]
    """Short texts that have turned out to be strings. Every file then shares one copy of each."""

    def read(self, text: str) -> Scalar:
        value = self.resolve(text)
        if type(value) is str and len(text) <= _LONGEST_WORD:
            if len(self.words) >= _MOST_WORDS:
                self.words.clear()
            self.words[text] = value
        return value


_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_FLOAT = r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
_NOT_FINITE = r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"

_KUBECTL_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in ((True, ("y", "yes", "true", "on")), (False, ("n", "no", "false", "off")))
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
} | dict.fromkeys(_NULLS)
_KUBECTL_OCTAL = re.compile(r"[-+]?0[0-7]+")
_KUBECTL_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|0|[1-9][0-9]*)")
_KUBECTL_FLOAT = re.compile(_FLOAT)
_KUBECTL_NOT_FINITE = re.compile(_NOT_FINITE)
_LONGEST_INTEGER = 80


def _as_kubectl(text: str) -> Scalar:
    if text in _KUBECTL_WORDS:
        return _KUBECTL_WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _KUBECTL_NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    digits = text.replace("_", "")
    if len(digits) <= _LONGEST_INTEGER:
        if _KUBECTL_OCTAL.fullmatch(digits):
            return int(digits, 8)
        if _KUBECTL_INTEGER.fullmatch(digits):
            return int(digits, 0)
    if _KUBECTL_FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # kubectl sends JSON, in which 2.0 is written 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NOT_A_STRING = re.compile(rf"True|TRUE|False|FALSE|0o[0-7]+|0x[0-9a-fA-F]+|{_FLOAT}|{_NOT_FINITE}")


def _as_written(text: str) -> Scalar:
    if text in _NULLS:
        return None
    if text in ("true", "false"):
        return text == "true"
    if _DECIMAL.fullmatch(text):
        return int(text)
    return Literal(text) if _NOT_A_STRING.fullmatch(text) else text


KUBECTL = Dialect(_as_kubectl, merge_overrides=True, words={})
BUNDLE = Dialect(_as_written, merge_overrides=False, words={})


def text_of(scalar: object) -> str:
    """A scalar as YAML writes it."""
    if scalar is None:
        return "null"
    return str(scalar).lower() if isinstance(scalar, bool) else str(scalar)


def is_string(value: object) -> bool:
    return type(value) is str


def type_name(value: object) -> str:
    if isinstance(value, dict):
        return "a map"
    if isinstance(value, list):
        return "a list"
    if value is None:
        return "empty"
    if isinstance(value, bool) or (isinstance(value, Literal) and value.isalpha()):
        return "a boolean"
    return "a string" if is_string(value) else "a number"
