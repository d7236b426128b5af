"""The objects that should exist for a Team and for a Cell."""

from dataclasses import dataclass, field

from gitops.core import jcasc
from gitops.core.access_objects import access_objects, generated
from gitops.core.assessment import Assessment
from gitops.core.codes import Code
from gitops.core.diagnostics import Diagnostic
from gitops.core.facts import Facts
from gitops.model import limits, names
from gitops.model.base import Json
from gitops.model.cell import Cell
from gitops.model.settings import SettingsSpec


@dataclass
class Rendering:
    objects: list[Json]
    problems: list[Diagnostic] = field(default_factory=list)
    """A cell's file that cannot be rendered is missing from `objects`, and must be left as it is."""


def render_team(assessment: Assessment, facts: Facts) -> Rendering:
    team = assessment.team
    rendering = Rendering(list(access_objects(team, facts.settings)))
    if not team.spec.pipelines:
        return rendering
    cells = {cell.key: cell for cell in facts.cells}
    key = jcasc.tenant_key(team.name)
    # A tenant with no cell yet is measured too, so that `check` refuses it before it gets one.
    for seat in [seat.key for seat in assessment.placement.seats] or [""]:
        cell = cells.get(seat)
        text = jcasc.tenant_file(assessment, cell, facts.settings)
        size = len(key) + len(text.encode())
        if size > limits.OBJECT_BYTES:
            message = f"the tenant's Jenkins file has {size:,} bytes, and the limit for a ConfigMap is 1 MiB"
            hint = "make the pod templates smaller; inheritFrom shares what they have in common"
            rendering.problems = [
                Diagnostic(
                    Code.OUTPUT_TOO_LARGE, message, "spec.pipelines.composedBundleRef", hint, team=team.name
                )
            ]
        if cell and size <= limits.OBJECT_BYTES:
            name = names.tenant_config(team.name, cell.name)
            rendering.objects.append(cell_file(cell, name, {names.TEAM_LABEL: team.name}, {key: text}))
    return rendering


def render_cell(cell: Cell, settings: SettingsSpec) -> Json:
    return cell_file(cell, names.cell_config(cell.name), {}, {jcasc.BASE_KEY: jcasc.base_file(settings)})


def cell_file(
    cell: Cell, name: str, labels: dict[str, str], data: dict[str, str], kind: str = "ConfigMap"
) -> Json:
    labels = {**labels, names.CELL_LABEL: cell.name, cell.spec.config_label: "true"}
    return generated(kind, name, cell.metadata.namespace, labels, data=data)
