"""A cell's own Secret, and reading back which files a cell has been given."""

import base64
from collections.abc import Iterable

from gitops.bundles.pipeline_templates import cell_data
from gitops.features.cells import jcasc
from gitops.features.cells.runtime_data import digest_in, word_in, write_file
from gitops.model import names
from gitops.model.cell import Cell
from gitops.model.generated import generated
from gitops.objects import Json
from gitops.rules.facts import Facts, fleet_templates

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


def render_cell(cell: Cell, facts: Facts) -> Json:
    data = {
        jcasc.BASE_KEY: jcasc.base_file(cell, facts.settings),
        jcasc.RUNTIME_KEY: jcasc.runtime_file(),
        **cell_data(names.FLEET, "", fleet_templates(facts)),
    }
    return cell_file(cell, names.cell_config(cell.name), {}, data)


def cell_file(
    cell: Cell, name: str, labels: dict[str, str], data: dict[str, str], kind: str = "ConfigMap"
) -> Json:
    labels = {**labels, names.CELL_LABEL: cell.name, cell.spec.config_label: "true"}
    return generated(kind, name, cell.metadata.namespace, labels, data=data)
