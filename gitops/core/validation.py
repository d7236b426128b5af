"""The one validator. Errors come from here alone, so every caller gives the same verdict."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from gitops.core.diagnostics import Diagnostic, Findings, is_within
from gitops.core.facts import Facts
from gitops.core.rules import access, clouds, environments, fields, grants, platform, runners, size, team
from gitops.core.structure import shape
from gitops.model.base import Resource
from gitops.model.cell import Cell
from gitops.model.composed_bundle import ComposedBundle
from gitops.model.config_repo import ConfigRepo
from gitops.model.environment import Environment
from gitops.model.environment_template import EnvironmentTemplate
from gitops.model.role_binding import VarroaRoleBinding
from gitops.model.settings import PlatformSettings
from gitops.model.shared_cloud import SharedCloud
from gitops.model.team import Team
from gitops.objects import Json

R = TypeVar("R", bound=Resource)
_Rule = Callable[[Any], Iterator[Diagnostic]]
_PlatformRule = Callable[[Any, Facts], Iterator[Diagnostic]]

_OWN_RULES: dict[type[Resource], Sequence[_Rule]] = {
    Team: [*team.RULES, runners.runners_are_usable],
    VarroaRoleBinding: [grants.grant_is_clear],
    SharedCloud: [clouds.cloud_is_well_formed],
    EnvironmentTemplate: [environments.variables_are_known, environments.keys_are_usable],
    Cell: [platform.cell_is_addressable, platform.retention_has_a_token],
    ComposedBundle: [platform.inputs_are_well_formed],
    PlatformSettings: [platform.admins_are_not_system, platform.known_hosts_are_usable],
    ConfigRepo: [platform.repo_url_is_usable, platform.forge_is_known],
}
_PLATFORM_RULES: dict[type[Resource], Sequence[_PlatformRule]] = {
    Team: [*access.RULES, clouds.tenant_is_no_cloud],
    SharedCloud: [clouds.cloud_has_its_own_place],
    EnvironmentTemplate: [environments.template_role_is_known],
    Environment: [environments.environment_may_start],
    Cell: [platform.cell_is_where_one_may_be],
    ComposedBundle: [platform.hosts_are_allowed],
    PlatformSettings: [platform.home_is_not_deployable],
}
_CAUTIONS: dict[type[Resource], Sequence[_PlatformRule]] = {
    Cell: [platform.cell_has_its_own_label],
    VarroaRoleBinding: [grants.tenants_exist],
    SharedCloud: [clouds.listed_teams_exist],
}
_REACH_JENKINS = (Team, Cell, SharedCloud, PlatformSettings)


def read(kind: type[R], manifest: Json) -> tuple[R, list[Diagnostic]]:
    """The object, as far as it can be read, and the faults that show in it alone."""
    resource, misshapen, dropped = shape(kind, manifest)
    faults = Findings()
    faults.take([*misshapen, *size.can_be_stored(resource)])
    rules: list[_Rule] = [fields.metadata_is_valid, fields.fields_are_valid, *_OWN_RULES.get(kind, ())]
    found = (fault for rule in rules for fault in rule(resource))
    # A field that was dropped for its type would be reported again as missing.
    faults.take(f for f in found if not any(is_within(f.field, path) for path in dropped))
    if kind in _REACH_JENKINS:
        # Most fields have a format that has already refused such text.
        at_fault = {fault.field for fault in faults}
        faults.take(fault for fault in fields.text_fits_xml(manifest) if fault.field not in at_fault)
    return resource, list(faults)


def conflicts(resource: Resource, facts: Facts) -> list[Diagnostic]:
    """The faults that come from the rest of the platform."""
    return [fault for rule in _PLATFORM_RULES.get(type(resource), ()) for fault in rule(resource, facts)]


def cautions(resource: Resource, facts: Facts) -> list[Diagnostic]:
    """The warnings about a valid object. A Team's come with its assessment."""
    return [warning for rule in _CAUTIONS.get(type(resource), ()) for warning in rule(resource, facts)]
