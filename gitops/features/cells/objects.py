"""A cell's own Secret, and reading back which files a cell has been given."""

import base64
from collections.abc import Iterable

from gitops.core.cell_data import digest_in, word_in, write_file
from gitops.core.render import cell_file
from gitops.model import names
from gitops.model.cell import Cell
from gitops.objects import Json

KEY_FILE = "varroa-cell.credentials.yaml"


def key_secret(cell: Cell, key: str) -> Json:
    """The key with which the controller and the cell sign what they say to each other."""
    text = write_file(KEY_FILE, {}, {"cell.key": key})
    data = {KEY_FILE: base64.b64encode(text.encode()).decode()}
    return cell_file(cell, names.cell_config(cell.name), {}, data, "Secret")


def key_in(secret: Json | None) -> str | None:
    return word_in(files_in({"kind": "Secret"} | secret).get(KEY_FILE, ""), "cell.key") if secret else None


def files_in(obj: Json) -> dict[str, str]:
    """The JCasC files of a ConfigMap or a Secret, by name."""
    files = {name: text for name, text in obj.get("data", {}).items() if name.endswith(".yaml")}
    if obj["kind"] == "Secret":
        return {name: base64.b64decode(text).decode(errors="replace") for name, text in files.items()}
    return files


def digests_of(objects: Iterable[Json]) -> dict[str, str | None]:
    return {name: digest_in(name, text) for obj in objects for name, text in files_in(obj).items()}
