"""YAML or JSON to plain values, with the line of every field.

Built on the event stream, because that alone has each scalar's text and quoting, and because
limits can then be checked before anything large is made.
"""

import base64
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ruamel.yaml import events as ev

from gitops.model import limits
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic, Origin, child, is_within, quote
from gitops.model.snapshot import TOO_LARGE, Refused
from gitops.yaml.events import Unreadable, decode, parse
from gitops.yaml.scalars import Dialect, text_of

_INDEX = re.compile(r"\[[0-9]+\]")
_CORE_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = {f"{_CORE_TAG}{name}" for name in ("int", "float", "bool", "null")}
_SURROGATE = "[\ud800-\udfff]"
_LONGEST_PATH = 400
_MOST_DUPLICATES = _MOST_ANCHORS = 100

MOVE_ANCHOR = "this defines an &anchor, so first move that value to where its *alias is first used"


class Document(NamedTuple):
    value: Any
    origin: Origin


class Parsed(NamedTuple):
    documents: Sequence[Document] = ()
    """Empty documents, such as the one after a trailing `---`, are left out."""
    warnings: Sequence[Diagnostic] = ()
    failure: Diagnostic | None = None
    values: int = 0
    """How many were read, up to the failure if there is one, with those that aliases stand for."""
    anchors: Collection[str] = ()
    """The paths of the values that an alias uses."""

    def holds_anchor(self, path: str) -> bool:
        return any(is_within(anchor, path) for anchor in self.anchors)

    def minding_anchors(self, unwanted: Diagnostic) -> Diagnostic:
        """For a key that should go. If aliases depend on it, it cannot simply be removed."""
        return replace(unwanted, hint=MOVE_ANCHOR) if self.holds_anchor(unwanted.field or "?") else unwanted


def read_yaml(file: str, data: bytes | Refused, dialect: Dialect) -> Parsed:
    if isinstance(data, Refused):
        code = Code.LIMIT_EXCEEDED if data is TOO_LARGE else Code.FILE_REFUSED
        return Parsed(failure=Diagnostic(code, f"the path {data.reason}", file=file, line=1))
    readers: list[_Reader] = []

    def read(events: Iterator[Any]) -> Parsed:
        readers.append(_Reader(file, events, dialect))
        return readers[-1].read()

    try:
        return parse(decode(data), read)
    except Unreadable as error:
        failure = Diagnostic(error.code, error.message, None, error.hint, file, error.line)
        return Parsed(failure=failure, values=readers[-1].values if readers else 0)


def first_line_key(path: str) -> str:
    """Where an Origin keeps the line on which the text of a `|` block starts."""
    return f"{path}[|]"


class _Anchored(NamedTuple):
    value: Any
    values: int
    size: int
    height: int
    path: str


class _Reader:
    def __init__(self, file: str, stream: Iterator[Any], dialect: Dialect) -> None:
        self.warnings: list[Diagnostic] = []
        self._file, self._stream, self._dialect = file, stream, dialect
        self._anchors: dict[str, _Anchored] = {}
        self._aliased: set[str] = set()
        self._lines: dict[str, int] = {}
        # The counts include what aliases stand for, which is what later stages walk.
        self.values = self._size = self._deepest = 0
        self._alias_values = self._alias_size = 0

    def read(self) -> Parsed:
        return Parsed(list(self._documents()), self.warnings, values=self.values, anchors=self._aliased)

    def _documents(self) -> Iterator[Document]:
        for event in self._stream:
            if type(event) is ev.DocumentStartEvent:
                root = next(self._stream)
                self._anchors, self._lines = {}, {"": _line(root)}
                if (value := self._node(root, "", 0)) is not None:
                    yield Document(value, Origin(self._file, self._lines))

    def _node(self, event: Any, path: str, depth: int) -> Any:
        if type(event) is ev.AliasEvent:
            return self._alias(event, depth)
        if not event.anchor:
            return self._build(event, path, depth)
        values, size, deepest = self.values, self._size, self._deepest
        self._deepest = depth
        self._anchors.pop(event.anchor, None)
        value = self._build(event, path, depth)
        self._anchors[event.anchor] = _Anchored(
            value, self.values - values, self._size - size, self._deepest - depth, path
        )
        self._deepest = max(deepest, self._deepest)
        return value

    def _build(self, event: Any, path: str, depth: int) -> Any:
        self.values += 1
        if self.values > limits.FILE_VALUES:
            raise _past_limit(event, f"the file holds more than the limit of {limits.FILE_VALUES:,} values")
        if type(event) is ev.ScalarEvent:
            return self._scalar(event)
        self._descend(event, depth + 1)
        if type(event) is ev.SequenceStartEvent:
            return self._sequence(path, depth + 1)
        return self._mapping(path, depth + 1)

    def _descend(self, event: Any, depth: int) -> None:
        if depth > limits.NESTING:
            raise _past_limit(event, f"nesting is deeper than the limit of {limits.NESTING} levels")
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            hint = (
                "define the &anchor above its *alias, and not around it; if * is plain text, quote the value"
            )
            raise Unreadable(_line(event), "an alias names no earlier anchor", hint)
        self._descend(event, depth + anchored.height)
        if len(self._aliased) < _MOST_ANCHORS:
            self._aliased.add(anchored.path)
        self.values += anchored.values
        self._size += anchored.size
        self._alias_values += anchored.values
        self._alias_size += anchored.size
        if self._alias_values > limits.ALIAS_VALUES or self._alias_size > limits.ALIAS_BYTES:
            limit = f"{limits.ALIAS_VALUES:,} values or {limits.ALIAS_BYTES // limits.MIB} MiB"
            raise _past_limit(event, f"aliases expand to more than the limit of {limit}")
        return anchored.value

    def _scalar(self, event: Any) -> Any:
        text: str = event.value
        self._size += len(text)
        if event.style == '"' and not text.isascii() and re.search(_SURROGATE, text):
            try:
                text = text.encode("utf-16", "surrogatepass").decode("utf-16")
            except UnicodeError:
                raise Unreadable(_line(event), "a \\u escape is half of a surrogate pair") from None
        if event.ctag is None:
            return text if event.style else self._dialect.read(text)
        tag = str(event.tag)
        if tag == f"{_CORE_TAG}binary":
            try:
                return base64.b64decode(text).decode()
            except ValueError:
                raise Unreadable(_line(event), "a !!binary value is not base64 of UTF-8 text") from None
        return self._dialect.read(text) if tag in _TYPED_TAGS else text

    def _sequence(self, path: str, depth: int) -> list[Any]:
        items: list[Any] = []
        while type(event := next(self._stream)) is not ev.SequenceEndEvent:
            items.append(self._node(event, self._mark(path, len(items), event, event), depth))
        return items

    def _mapping(self, path: str, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written: set[str] = set()
        stream, lines, words = self._stream, self._lines, self._dialect.words
        prefix = (f"{path}." if path else "") if len(path) <= _LONGEST_PATH else None
        while type(event := next(stream)) is not ev.MappingEndEvent:
            # Most of any file is bare words, each of which has been seen before. They skip what they cannot need.
            key = words.get(event.value) if _is_bare(event) else None
            if key is None or prefix is None:
                key = self._key(event, depth)
                where = self._mark(path, key, event, value_event := next(stream))
            else:
                self._size += len(key)
                lines[where := prefix + key] = event.start_mark.line + 1
                value_event = next(stream)
                if type(value_event) is ev.ScalarEvent and value_event.style == "|":
                    self._mark(path, key, event, value_event)
            if _is_bare(value_event) and self.values < limits.FILE_VALUES:
                self.values += 1
                self._size += len(text := value_event.value)
                value = words.get(text) or self._dialect.read(text)
            else:
                value = self._node(value_event, where, depth)
            if key == "<<" and type(event) is ev.ScalarEvent and not event.style:
                self._merge(mapping, value, event)
                continue
            if key in written and len(self.warnings) < _MOST_DUPLICATES:
                message = f"the key {quote(key)} is written twice, and the last one wins"
                self.warnings.append(
                    Diagnostic(Code.DUPLICATE_KEY, message, where, "remove one", self._file, _line(event))
                )
            written.add(key)
            mapping[key] = value
        return mapping

    def _key(self, event: Any, depth: int) -> str:
        plain = type(event) is ev.ScalarEvent and not event.anchor
        key = self._scalar(event) if plain else self._node(event, "?", depth)
        if isinstance(key, dict | list):
            hint = "quote a value that starts with {{; templates are not expanded"
            raise Unreadable(_line(event), "a key is a map or a list", hint)
        return text_of(key)

    def _merge(self, mapping: dict[str, Any], value: Any, event: Any) -> None:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise Unreadable(_line(event), "<< merges only a map or a list of maps")
        merged: dict[str, Any] = {}
        for source in sources:
            for key, item in source.items():
                merged.setdefault(key, item)
        for key, item in merged.items():
            if self._dialect.merge_overrides or key not in mapping:
                mapping[key] = item

    def _mark(self, path: str, key: str | int, event: Any, value_event: Any) -> str:
        if len(path) > _LONGEST_PATH:
            return path
        where = child(path, key)
        self._lines[where] = _line(event)
        if type(value_event) is ev.ScalarEvent and value_event.style == "|":
            self._lines[first_line_key(where)] = _line(value_event) + 1
        return where


def _is_bare(event: Any) -> bool:
    return type(event) is ev.ScalarEvent and not (event.style or event.anchor or event.ctag)


def _line(event: Any) -> int:
    line: int = event.start_mark.line
    return line + 1


def _past_limit(event: Any, message: str) -> Unreadable:
    return Unreadable(_line(event), message, code=Code.LIMIT_EXCEEDED)


def lines_by_item(origin: Origin, lists: Collection[str]) -> dict[str, dict[str, int]]:
    """By the path of each item of these lists, the lines of its fields by their path inside it."""
    items: dict[str, dict[str, int]] = {}
    item, lines = "", {}
    for key, line in origin.lines.items():
        # The fields of one item mostly follow each other.
        if not (item and key.startswith(item)):
            ends = (index.end() for index in _INDEX.finditer(key) if key[: index.start()] in lists)
            if not (item := key[: next(ends, 0)]):
                continue
            lines = items.setdefault(item, {})
        lines[sys.intern(key[len(item) :].removeprefix("."))] = line
    return items
