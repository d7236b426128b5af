"""The objects that should exist for a Team and for a Cell."""

from typing import NamedTuple

from gitops.bundles.pipeline_templates import cell_data
from gitops.features.cells import jcasc
from gitops.features.cells.objects import cell_file
from gitops.features.policies.objects import guardrail_objects, is_disputed
from gitops.features.teams.access import access_objects
from gitops.features.teams.assessment import Assessment
from gitops.model import limits, names
from gitops.model.codes import Code
from gitops.model.diagnostics import Diagnostic
from gitops.model.generated import namespace_object
from gitops.objects import Json, title_of
from gitops.rules.facts import Facts
from gitops.yaml.writer import most_bytes


class Rendering(NamedTuple):
    objects: list[Json]
    problems: list[Diagnostic]
    """A cell's file that cannot be rendered is missing from `objects`, and must be left as it is."""
    disputed: set[str]
    """The titles of the objects on which policies disagree. They too are missing, and must be left as they are."""


def render_team(assessment: Assessment, facts: Facts) -> Rendering:
    team, guardrails = assessment.team, assessment.guardrails
    provisioned = sorted(team.spec.namespaces) if team.spec.provision_namespaces else []
    # A quota stands before anybody is let in.
    objects = [
        *(namespace_object(each, {names.TEAM_LABEL: team.name}) for each in provisioned),
        *guardrail_objects(team, guardrails, assessment.placement.seats, facts.home),
        *access_objects(team, facts.settings, guardrails),
    ]
    disputed = [obj for obj in objects if is_disputed(obj, team, guardrails)]
    rendering = Rendering([obj for obj in objects if obj not in disputed], [], set(map(title_of, disputed)))
    if not team.spec.pipelines:
        return rendering
    pipelines = cell_data(names.tenant(team.name), team.name, assessment.pipeline_templates)
    # A tenant with no cell yet is measured too, so that `check` refuses it before it gets one.
    for seat in [seat.key for seat in assessment.placement.seats] or [""]:
        cell = facts.cells.by_key.get(seat)
        data = {jcasc.tenant_key(team.name): jcasc.tenant_file(assessment, cell, facts.settings), **pipelines}
        size = sum(len(key) + len(text.encode()) for key, text in data.items())
        if size > limits.OBJECT_BYTES:
            message = f"the tenant's Jenkins file has {size:,} bytes, and the limit for a ConfigMap is 1 MiB"
            hint = "make the pod templates smaller; inheritFrom shares what they have in common"
            field = "spec.pipelines.composedBundleRef"
            problem = Diagnostic(Code.OUTPUT_TOO_LARGE, message, field, hint, team=team.name)
            rendering = rendering._replace(problems=[problem])
        if cell and size <= limits.OBJECT_BYTES:
            name = names.tenant_config(team.name, cell.name)
            rendering.objects.append(cell_file(cell, name, {names.TEAM_LABEL: team.name}, data))
    return rendering


def size_faults(assessment: Assessment, facts: Facts) -> list[Diagnostic]:
    """The problems that `render_team` would find, mostly without rendering."""
    return [] if _surely_fits(assessment, facts) else render_team(assessment, facts).problems


def _surely_fits(assessment: Assessment, facts: Facts) -> bool:
    if not assessment.team.spec.pipelines:
        return True
    cells = [facts.cells.by_key.get(seat.key) for seat in assessment.placement.seats]
    longest = max(filter(None, cells), key=lambda cell: len(cell.spec.jenkins_url), default=None)
    document = jcasc.tenant_document(assessment, longest, facts.settings)
    size = most_bytes([document, jcasc.tenant_data(assessment, longest)])
    pipelines = cell_data(
        names.tenant(assessment.team.name), assessment.team.name, assessment.pipeline_templates
    )
    return size + sum(map(len, pipelines.values())) < limits.OBJECT_BYTES // 2
