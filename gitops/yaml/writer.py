"""Plain values to YAML that every parser reads the same way, with no aliases."""

import io
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from _ruamel_yaml import CEmitter
from pydantic_core import to_json
from ruamel.yaml import events as ev

from gitops.model import limits
from gitops.yaml.scalars import text_of

# No YAML version gives a type to a text that starts with a letter, but for these words.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null|e[-+]?[0-9]+)$)[A-Za-z/][ -~]*")
_NEVER_WRAP = 2**30
_LONGEST_WORD = 40
# Two spaces a level, for input as deep as is allowed under the levels that we put around it.
_DEEPEST_INDENT = 2 * (limits.NESTING + 20)

_MAP_START, _MAP_END = ev.MappingStartEvent(None, None, True, flow_style=False), ev.MappingEndEvent()
_LIST_START, _LIST_END = ev.SequenceStartEvent(None, None, True, flow_style=False), ev.SequenceEndEvent()


def write_yaml(*documents: Any) -> str:
    output = io.StringIO()
    emitter = CEmitter(output, allow_unicode=True, width=_NEVER_WRAP)
    emitter.emit(ev.StreamStartEvent())
    for document in documents:
        emitter.emit(ev.DocumentStartEvent())
        _emit(document, emitter.emit)
        emitter.emit(ev.DocumentEndEvent())
    emitter.emit(ev.StreamEndEvent())
    return output.getvalue()


def most_bytes(document: Any) -> int:
    """An upper bound on the size of its YAML, at a tenth of the cost of writing that."""
    # DEL is the one character that YAML escapes and this JSON does not.
    text = to_json(document, ensure_ascii=True).replace(b"\x7f", b"\\x7f")
    lines = 1 + sum(map(text.count, (b",", b"{", b"[", b"\\n")))
    return 2 * len(text) + lines * _DEEPEST_INDENT


def _emit(value: Any, emit: Callable[[Any], None]) -> None:
    if isinstance(value, str):
        emit(_word(value) if len(value) <= _LONGEST_WORD else _scalar(value))
    elif isinstance(value, dict):
        emit(_MAP_START)
        for key, item in value.items():
            _emit(key, emit)
            _emit(item, emit)
        emit(_MAP_END)
    elif isinstance(value, list):
        emit(_LIST_START)
        for item in value:
            _emit(item, emit)
        emit(_LIST_END)
    else:
        emit(_scalar(value))


@lru_cache(maxsize=1024)
def _word(text: str) -> Any:
    return _scalar(text)


def _scalar(value: Any) -> Any:
    # With no style asked for, the emitter still quotes a text that would not be valid unquoted.
    if not isinstance(value, str) or _PLAIN.fullmatch(value):
        style = None
    elif "\n" in value.strip() and value.replace("\n", "").isprintable() and not value.endswith("\n\n"):
        style = "|"
    else:
        style = '"'
    return ev.ScalarEvent(None, None, (True, True), text_of(value), style=style)
