"""A template's `yaml`, as the plugin's parser reads it: Jackson, which gives each scalar the type of its field.

It reads only the first document, takes an alias for the anchor's name, and knows no `<<`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ruamel.yaml import events as ev

from gitops.bundles.pods.java import integer, trimmed
from gitops.bundles.pods.pod_schema import fields_of
from gitops.bundles.pods.sources import Source, at, source_of
from gitops.model import limits
from gitops.model.diagnostics import child, did_you_mean
from gitops.objects import Json
from gitops.yaml.events import Unreadable, decode, parse

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS = {
    spelling: value
    for value, words in ((True, ("true", "yes", "on")), (False, ("false", "no", "off")))
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_INTEGER = r"[-+]?(?:0b_*[01][01_]*|0x_*[0-9a-fA-F][0-9a-fA-F_]*|(0_*[0-7][0-7_]*)|0|[1-9][0-9_]*)"
_FLOAT = r"[-+]?(?:[0-9][0-9_]*(?:\.[0-9_]*(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)|\.[0-9][0-9_]*)"
_LONGEST_NUMBER, _LONGEST_REMEMBERED, _MOST_FLAWS = 80, 8192, 100
_EXPECTED = {
    "text": "a single value",
    "bool": "true or false",
    "int": "a whole number, at most 2147483647",
    "long": "a whole number",
    "quantity": "a quantity",
    "port": "a port's number or name",
}
# The plugin walks these lists without asking whether they are there.
_NEVER_NULL = r"spec\.(containers|initContainers|volumes|imagePullSecrets|containers\[\d+\]\.volumeMounts)"
_POD = {"apiVersion": "v1", "kind": "Pod"}
_STARTS, _ENDS = (ev.MappingStartEvent, ev.SequenceStartEvent), (ev.MappingEndEvent, ev.SequenceEndEvent)


class Flaw(NamedTuple):
    line: int
    """Below the text's first line."""
    message: str
    hint: Any
    """As `Remark.advice`."""
    stops: bool = True
    """Whether the pod is more than just without a field for it."""


class Fragment(NamedTuple):
    pod: Json
    """Without what has a flaw."""
    flaws: list[Flaw]
    parses: bool = True


def read_fragment(text: str) -> Fragment:
    """The result is shared, so it must not be changed."""
    if source := source_of(text):
        return _read(text, source)
    return _remembered(text) if len(text) <= _LONGEST_REMEMBERED else _read(text)


def _read(text: str, source: Source | None = None) -> Fragment:
    if not text.strip():
        return Fragment({}, [])
    try:
        return parse(decode(text.encode(errors="replace")), lambda events: _Reader(events, source).read())
    except Unreadable as error:
        # Such a hint counts its lines from the start of the text, and not of the file.
        hint = error.hint if error.hint and "line " not in error.hint else None
        hint = hint or "check the indentation, also of each line that a variable brings"
        return Fragment(
            {}, [Flaw(error.line - 1, f"does not parse, so no pod starts: {error.message}", hint)], False
        )


_remembered = lru_cache(maxsize=256)(_read)


class _Reader:
    def __init__(self, events: Iterator[Any], source: Source | None) -> None:
        self._events, self._source = events, source
        self._flaws: list[Flaw] = []

    def read(self) -> Fragment:
        root = next((event for event in self._events if isinstance(event, ev.NodeEvent)), None)
        if type(root) is not ev.MappingStartEvent:
            hint = "write a pod, with spec: at the top, or remove it"
            return Fragment({}, [Flaw(0, "is not a map, so no pod starts", hint)], False)
        return Fragment(self._map("Pod", ""), self._flaws)

    def _flaw(self, line: int, message: str, hint: Any, *, stops: bool = True) -> None:
        if len(self._flaws) < _MOST_FLAWS:
            self._flaws.append(Flaw(line, message, hint, stops))

    def _value(self, event: Any, kind: str, path: str, line: int) -> Any:
        value: Any = None
        expected = _EXPECTED.get(kind) or ("a list" if kind.startswith("[") else "a map")
        if kind == "any":
            self._skip(event)
        elif type(event) is ev.MappingStartEvent and expected == "a map":
            value = self._map(kind, path)
        elif type(event) is ev.MappingStartEvent and kind == "quantity":
            parts = self._map("{text", path)
            value = parts.get("amount", "") + parts.get("format", "")
        elif type(event) is ev.SequenceStartEvent and expected == "a list":
            value = self._list(kind[1:], path)
        elif type(event) is ev.ScalarEvent and _token(event) is None:
            if re.fullmatch(_NEVER_NULL, path):
                self._flaw(
                    line, f"has nothing under {path}, where the plugin needs a list", "remove it, or write []"
                )
        elif type(event) is ev.AliasEvent:
            self._flaw(
                line, f"has an alias at {path}, which the plugin does not expand", "write the value in full"
            )
            value = _coerced(event.anchor, event.anchor, kind)
        elif isinstance(event, _STARTS) or (value := _coerced(_token(event), event.value, kind)) is None:
            if (
                isinstance(event, _STARTS)
                or kind not in ("bool", "int", "long")
                or event.value.strip() not in ("", "null")
            ):
                self._flaw(
                    line,
                    f"does not fit a pod, so none starts: {path} must be {expected}",
                    f"make it {expected}",
                )
            self._skip(event)
        return at(value, self._source._replace(line=line)) if self._source else value

    def _map(self, kind: str, path: str) -> Json:
        found: Json = {}
        seen: set[str] = set()
        is_free = kind.startswith("{")
        fields = {} if is_free else fields_of(kind)
        while type(event := next(self._events)) is not ev.MappingEndEvent:
            line = event.start_mark.line
            if type(event) is not ev.ScalarEvent:
                raise Unreadable(line + 1, "a key is not a single value", "quote a value that starts with {{")
            key, where = event.value, child(path, event.value)
            if not is_free and key not in fields:
                self._unknown(line, key, kind, path)
            elif key in seen:
                self._flaw(
                    line, f"has {where} twice, and only the last one counts", "make them one", stops=False
                )
            seen.add(key)
            found.pop(key, None)
            value = self._value(
                next(self._events), kind[1:] if is_free else fields.get(key, "any"), where, line
            )
            if kind == "Pod" and value and value != _POD.get(key, value):
                self._flaw(line, f"has the wrong {key} for a pod", f"write {key}: {_POD[key]}")
            if value is not None:
                found[key] = value
            elif kind == "{text":
                found[key] = at("", self._source._replace(line=line)) if self._source else ""
        return found

    def _unknown(self, line: int, key: str, kind: str, path: str) -> None:
        # Any other key may be the rest of a value that was not quoted.
        is_word = kind != "EnvVar" and re.fullmatch("<<|[A-Za-z]{1,50}", key)
        what = f"{child(path, key)}, which" if is_word else f"a key in {path or 'its top level'} that"
        hint = "write the fields out" if key == "<<" else partial(_hint, key, fields_of(kind))
        self._flaw(line, f"has {what} is not a field of a pod, so it is dropped", hint, stops=False)

    def _list(self, kind: str, path: str) -> list[Any]:
        found, index, names = [], 0, set()
        while type(event := next(self._events)) is not ev.SequenceEndEvent:
            where, line, index = child(path, index), event.start_mark.line, index + 1
            if type(event) is ev.ScalarEvent and _token(event) is None:
                self._flaw(line, f"has an empty item at {where}", "remove it, or quote it")
            elif (value := self._value(event, kind, where, line)) is not None:
                found.append(value)
                if kind in ("Container", "Volume") and (name := value.get("name")):
                    if name in names:
                        self._flaw(
                            line,
                            f"has {where} with the name of an earlier one, so no pod starts",
                            "rename one",
                        )
                    names.add(name)
        return found

    def _skip(self, event: Any) -> None:
        depth = int(isinstance(event, _STARTS))
        while depth:
            event = next(self._events)
            depth += isinstance(event, _STARTS) - isinstance(event, _ENDS)
            if depth > limits.NESTING:
                raise Unreadable(event.start_mark.line + 1, f"nesting is deeper than {limits.NESTING} levels")


def _hint(key: str, fields: dict[str, str]) -> str:
    return did_you_mean(key, fields) or "check its indentation, or remove it"


def _token(event: Any) -> str | bool | int | float | None:
    text: str = event.value
    tag = str(event.tag).rpartition(":")[2] if event.ctag else None
    if tag == "bool":
        return (_BOOLEANS | {"y": True, "n": False}).get(text.lower(), text)
    if tag not in ("int", "float", "null", "!") and (tag or event.style):
        return text
    if text in _NULLS or tag == "null":
        return None
    if len(text) <= _LONGEST_NUMBER:
        if match := re.fullmatch(_INTEGER, text):
            return int(text.replace("_", ""), 8 if match[1] else 0)
        if re.fullmatch(_FLOAT, text) and abs(value := float(text.replace("_", ""))) < 1e300:
            return value
    return _BOOLEANS.get(text, text)


def _coerced(token: Any, text: str, kind: str) -> Any:
    """None if the field cannot take it."""
    match kind:
        case "text":
            return text
        case "quantity":
            return (str(token).lower() if isinstance(token, bool) else str(token)) or None
        case "port":
            return token if type(token) is int else text
        case "bool" if isinstance(token, str):
            return _BOOLEANS.get(word) if (word := trimmed(token)).lower() in ("true", "false") else None
        case "bool":
            return None if isinstance(token, float) else bool(token)
        case "int" | "long" if not isinstance(token, bool):
            return integer(
                trimmed(token) if isinstance(token, str) else str(int(token)), 32 if kind == "int" else 64
            )
    return None
