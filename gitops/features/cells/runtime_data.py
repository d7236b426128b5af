"""How data gets from our JCasC files to the runtime in a cell.

Each file has a `providedEnv` entry under `jobs`. JCasC joins those, and gives them as variables to the
one script, which is in the last file. So the runtime sees exactly what JCasC loaded, and no tenant's text is code.
"""

import base64
import hashlib
import json
import re
from collections.abc import Mapping

from gitops.objects import Json
from gitops.yaml.writer import write_yaml

_PLACEHOLDER = "digest-to-come"
# A tenant's own text is always indented further than this.
_ENTRY = r'(?m)\n    varroa\.(\S+): "?([\w+/=-]+)"?$'


def write_file(key: str, document: Json, data: Mapping[str, str] = {}, script: str | None = None) -> str:
    """The text of the file `key`, with a digest of itself that the cell reports once it runs the file.

    Each name in `data` is `<kind>.<name>`, as Given.groovy reads it.
    """
    variables = {f"varroa.{name}": text for name, text in {**data, f"digest.{key}": _PLACEHOLDER}.items()}
    jobs = [{"providedEnv": variables}, *([{"script": script}] if script else [])]
    text = write_yaml(document | {"jobs": jobs})
    before, _, after = text.rpartition(_PLACEHOLDER)
    return f"{before}sha256-{hashlib.sha256(text.encode()).hexdigest()[:24]}{after}"


def digest_in(key: str, text: str) -> str | None:
    """None for a file that an earlier release wrote."""
    return word_in(text, f"digest.{key}")


def word_in(text: str, name: str) -> str | None:
    """An entry of a file's data that is one word, as a digest or a key is."""
    return next((found[2] for found in re.finditer(_ENTRY, text) if found[1] == name), None)


def as_json(value: object) -> str:
    """JSON that JCasC leaves as it is, since it never has a dollar sign and a brace together."""
    return json.dumps(value).replace("${", "$\\u007b")


def as_base64_json(value: object) -> str:
    """For secrets: an error that quotes a line of the file does not show them."""
    return base64.b64encode(json.dumps(value, separators=(",", ":")).encode()).decode()


def without_scripts(text: str) -> str:
    """A tenant's file from an earlier release has a Job DSL script at its end, which could stop the cell's boot."""
    configuration, found, _ = text.rpartition("\njobs:\n- script:")
    return f"{configuration}\n" if found else text
