"""Finding and parsing the files of a source, and the YAML that some of them hold in strings."""

import re
from dataclasses import replace
from pathlib import Path

from gitops.importer.draft import Draft
from gitops.importer.nodes import Node, Unusable
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic
from gitops.model.snapshot import IGNORE_FILE, Refused
from gitops.source.folder import read_folder
from gitops.yaml.events import decode
from gitops.yaml.reader import Parsed, read_yaml
from gitops.yaml.scalars import BUNDLE

_SECTION = re.compile(r"([A-Za-z][\w-]*):")
# An import can do without these root keys. Without any other, it would write a Team that lacks its templates.
_DISPENSABLE = ("jobs", "unclassified", "security", "tool", "credentials", "appearance", "groovy")


def files_in(folder: Path) -> dict[str, bytes | Refused]:
    """Those that git ignores too, since Jenkins read them all the same."""
    files = read_folder(folder, skip_ignored=False).files
    return {name: data for name, data in files.items() if name != IGNORE_FILE}


def read_file(draft: Draft, file: str, data: bytes | Refused) -> list[Node]:
    parsed, text = _parse(file, data)
    if parsed.failure:
        raise Unusable(parsed.failure)
    draft.about_files += parsed.warnings
    return [draft.add_document(value, origin, text) for value, origin in parsed.documents]


def read_string(draft: Draft, outer: Node, text: str) -> list[Node]:
    """The documents in `text`, which is the string `outer` after any templating."""
    parsed, text = _parse(outer.document.origin.file, text.encode())
    if failure := parsed.failure:
        message = f"it does not parse at line {outer.line_within(failure.line or 1)}: {failure.message}"
        outer.leave(message, failure.hint)
        return []
    outer.take()
    draft.about_files += (replace(each, line=outer.line_within(each.line or 1)) for each in parsed.warnings)
    return [draft.add_document(value, origin, text, outer) for value, origin in parsed.documents]


def _parse(file: str, data: bytes | Refused) -> tuple[Parsed, str]:
    """A dispensable root key that does not parse is left out with a warning, and the rest is read."""
    parsed, skipped = read_yaml(file, data, BUNDLE), dict[str, Diagnostic]()
    while failure := parsed.failure:
        section, data = _without_section(data, failure)
        if section not in _DISPENSABLE or section in skipped:
            return parsed, ""
        message = f"it does not parse: {failure.message}"
        hint = failure.hint or "carry this part over yourself"
        skipped[section] = Diagnostic(Code.NOT_IMPORTED, message, section, hint, file, failure.line)
        parsed = read_yaml(file, data, BUNDLE)
    text = decode(data) if isinstance(data, bytes) else ""
    return parsed._replace(warnings=[*skipped.values(), *parsed.warnings]), text


def _without_section(data: bytes | Refused, failure: Diagnostic) -> tuple[str, bytes | Refused]:
    """The root key in which the parser failed, and the file with that key's lines blank."""
    if isinstance(data, Refused) or failure.code != Code.SYNTAX_ERROR or b"\n<<<<<<< " in data:
        return "", data
    lines = data.splitlines()
    starts = {
        at: found[1] for at, line in enumerate(lines) if (found := _SECTION.match(line.decode("latin-1")))
    }
    start = max((at for at in starts if at < (failure.line or 0)), default=None)
    if start is None:
        return "", data
    end = min((at for at in starts if at > start), default=len(lines))
    return starts[start], b"\n".join([*lines[:start], *[b""] * (end - start), *lines[end:]])
