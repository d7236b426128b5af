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

KINDS: dict[str, type[Resource]] = {
    kind.__name__: kind
    for kind in (
        Team,
        ComposedBundle,
        Cell,
        PlatformSettings,
        ConfigRepo,
        VarroaRoleBinding,
        EnvironmentTemplate,
        Environment,
        SharedCloud,
    )
}
