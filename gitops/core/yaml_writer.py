"""Plain values to YAML that every parser reads the same way, with no aliases."""

import io
import re
from collections.abc import Iterable
from typing import Any

from _ruamel_yaml import CEmitter
from ruamel.yaml import events as ev

from gitops.core.scalars import text_of

# No YAML version gives a type to a text that starts with a letter, but for these words.
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null|e[-+]?[0-9]+)$)[A-Za-z/][ -~]*")
_NEVER_WRAP = 2**30


def write_yaml(*documents: Any) -> str:
    output = io.StringIO()
    emitter = CEmitter(output, allow_unicode=True, width=_NEVER_WRAP)
    emitter.emit(ev.StreamStartEvent())
    for document in documents:
        emitter.emit(ev.DocumentStartEvent())
        for event in _events(document):
            emitter.emit(event)
        emitter.emit(ev.DocumentEndEvent())
    emitter.emit(ev.StreamEndEvent())
    return output.getvalue()


def _events(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        yield ev.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield _scalar(key)
            yield from _events(item)
        yield ev.MappingEndEvent()
    elif isinstance(value, list):
        yield ev.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield ev.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: Any) -> Any:
    # With no style asked for, the emitter still quotes a text that would not be valid unquoted.
    if not isinstance(value, str) or _PLAIN.fullmatch(value):
        style = None
    elif "\n" in value.strip() and value.replace("\n", "").isprintable() and not value.endswith("\n\n"):
        style = "|"
    else:
        style = '"'
    return ev.ScalarEvent(None, None, (True, True), text_of(value), style=style)
