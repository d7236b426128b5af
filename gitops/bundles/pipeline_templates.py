"""Pipeline templates: reading them, which of them a tenant gets, and the file that carries them to a cell."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from gitops.bundles.content import PipelineTemplate, ScmDefinition
from gitops.bundles.jobs import Fault, source_faults
from gitops.model import limits
from gitops.model.codes import Code
from gitops.model.constraints import TEMPLATE_NAME
from gitops.model.diagnostics import Diagnostic, Findings, Origin, child, did_you_mean, quote
from gitops.objects import Json
from gitops.yaml.scalars import text_of, type_name

_KEYS = ("name", "description", "jenkinsfile", "scmDefinition")
_SCM_KEYS = ("repoURL", "branch", "scriptPath", "credentialsId")


class TemplateList:
    """The pipeline templates of one bundle, in order. A bad one is reported and left out."""

    def __init__(self) -> None:
        self.templates: dict[str, PipelineTemplate] = {}
        self.skipped = Findings()

    def add(self, entry: Any, path: str, origin: Origin) -> None:
        faults = (
            Diagnostic(
                Code.PIPELINE_TEMPLATE_SKIPPED,
                f"the pipeline template is skipped: {message}",
                (child(path, key) if key else path) or None,
                hint,
                escalated=True,
            )
            for key, message, hint in self._faults(entry)
        )
        if not self.skipped.take(map(origin.locate, faults)):
            fields: Json = _texts(entry) | {"file": origin.file, "line": origin.line_of(path)}
            if scm := entry.get("scmDefinition"):
                fields["scmDefinition"] = ScmDefinition.model_validate(_texts(scm))
                fields["line"] = origin.line_of(child(path, "scmDefinition.credentialsId"))
            self.templates[fields["name"]] = PipelineTemplate.model_validate(fields)

    def _faults(self, entry: Any) -> Iterator[Fault]:
        if not isinstance(entry, dict):
            yield "", f"it is {type_name(entry)}, not a map", "give it a name and a jenkinsfile"
            return
        for key, value in entry.items():
            if key not in _KEYS:
                yield key, "there is no such field", did_you_mean(key, _KEYS) or f"use {', '.join(_KEYS)}"
            elif key != "scmDefinition" and isinstance(value, dict | list):
                yield key, f"{key} must be text", None
        name, scm = _texts(entry).get("name"), entry.get("scmDefinition")
        if not TEMPLATE_NAME.accepts(name):
            yield "name", f"it needs a name of {TEMPLATE_NAME.allowed}", None
        elif first := self.templates.get(str(name)):
            yield "name", f"{first.file} has an earlier one named {quote(name)}", "rename or remove one"
        if bool(entry.get("jenkinsfile")) == (scm is not None):
            yield "", "it must have either a jenkinsfile or an scmDefinition", None
        elif scm is not None and not isinstance(scm, dict):
            yield "scmDefinition", f"scmDefinition is {type_name(scm)}, not a map", "give it a repoURL"
        elif scm is not None:
            for key, message, hint in source_faults(scm, _SCM_KEYS):
                yield child("scmDefinition", key), message, hint


def _texts(entry: Json) -> dict[str, str]:
    return {key: text_of(value) for key, value in entry.items() if not isinstance(value, dict | list | None)}


def with_own_credentials(
    templates: Sequence[PipelineTemplate], credentials: Collection[str] | None
) -> tuple[list[PipelineTemplate], list[Diagnostic]]:
    """Offline, which credentials a tenant has is not known, and every template is kept."""
    kept: list[PipelineTemplate] = []
    skipped: list[Diagnostic] = []
    for template in templates:
        wanted = template.scm_definition and template.scm_definition.credentials_id
        if wanted and credentials is not None and wanted not in credentials:
            skipped.append(
                Diagnostic(
                    Code.PIPELINE_TEMPLATE_SKIPPED,
                    f"pipeline template {quote(template.name)} is skipped: "
                    f"{quote(wanted)} is not one of the tenant's own credentials",
                    "scmDefinition.credentialsId",
                    did_you_mean(wanted, credentials if len(skipped) < limits.SEARCHED_HINTS else ())
                    or "add a labelled Secret with that id to the agent namespace",
                    template.file,
                    template.line,
                )
            )
        else:
            kept.append(template)
    return kept, skipped


class Resolution(NamedTuple):
    template: Json | None
    rule: str | None
    reason: str


def resolve(
    name: str,
    team: str,
    own: Sequence[PipelineTemplate],
    fleet: Sequence[PipelineTemplate],
    credentials: Collection[str] | None,
) -> Resolution:
    """The tenant's own template, else the fleet's. One of its own that is skipped does not fall through."""
    if mine := [template for template in own if template.name == name]:
        kept, skipped = with_own_credentials(mine, credentials)
        if skipped:
            return Resolution(None, mine[0].file, skipped[0].message)
        return Resolution(delivered(kept[0], team), kept[0].file, "it is in the tenant's own bundle")
    if shared := next((template for template in fleet if template.name == name), None):
        return Resolution(
            delivered(shared, ""), shared.file, "the PlatformSettings list it for the whole fleet"
        )
    hint = did_you_mean(name, [template.name for template in (*own, *fleet)])
    reason = f"neither the tenant nor the fleet has a pipeline template {quote(name)}"
    return Resolution(None, None, f"{reason}; {hint}" if hint else reason)


def delivered(template: PipelineTemplate, folder: str) -> Json:
    return {"folder": folder, **template.model_dump(exclude_none=True, exclude={"file", "line"})}


def cell_data(owner: str, folder: str, templates: Sequence[PipelineTemplate]) -> dict[str, str]:
    """JCasC loads only YAML files, so it neither rejects this one nor expands the `${...}` of a Jenkinsfile."""
    if not templates:
        return {}
    text = json.dumps([delivered(template, folder) for template in templates], indent=2)
    return {f"{owner}.pipeline-templates.json": f"{text}\n"}
