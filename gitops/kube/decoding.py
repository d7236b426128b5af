"""The API server's JSON, however deeply it is nested."""

import re
from typing import Any

# Unlike the standard parser, it keeps one copy of each short string, over all the objects of a cache.
from pydantic_core import from_json

# The parser stops at 200 levels, and nothing that we read is valid beyond 50.
_DEEPEST = 100
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)


def decode(data: bytes) -> Any:
    """Raises ValueError.

    The server stores 10,000 levels, as in `managedFields`, which anyone may write on an object of their own.
    One such object must not make a whole list or watch unreadable, so its innermost parts are emptied.
    """
    try:
        return from_json(data)
    except ValueError:
        return from_json(_shallow(data))


def _shallow(data: bytes) -> bytes:
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"{", b"["):
            depth += 1
            if depth == _DEEPEST:
                kept.append(data[start : token.end()])
        elif token[0] in (b"}", b"]"):
            if depth == _DEEPEST:
                start = token.start()
            depth -= 1
    return b"".join([*kept, data[start:]])
