"""The body of an apply. The API server reads it as YAML, which reads some JSON differently or not at all."""

import json
import re

from gitops.objects import Json

# The parameter keeps the `kubernetes` package from writing the body itself, with surrogate escapes.
APPLY_PATCH = "application/apply-patch+yaml; charset=utf-8"

# Unless they are escaped, YAML refuses these characters or takes them for line breaks.
_NOT_PRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"(:)?')
# YAML looks only 1,024 characters ahead for the colon of a key that no question mark announces.
_LONGEST_KEY = 1000


def apply_patch(obj: Json) -> bytes:
    """Characters past U+FFFF stay as they are, since YAML does not know JSON's escapes for them."""
    text = json.dumps(obj, ensure_ascii=False, separators=(",", ":"))
    if not text.isascii() or "\x7f" in text:
        text = _NOT_PRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return (_STRING.sub(_announced, text) if len(text) > _LONGEST_KEY else text).encode()


def _announced(string: re.Match[str]) -> str:
    return f"? {string[0]}" if string[1] and len(string[0]) > _LONGEST_KEY else string[0]
