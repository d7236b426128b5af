from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Resource, SecretRef
from gitops.model.constraints import DNS_SUBDOMAIN, IDENTITY, TOKEN, AtMost, OneOf, Pattern

CREATE, PURGE, KEEP = "create", "purge", "keep"

_TEAM_GLOB = Pattern(r"[a-z0-9*?-]{1,63}", "a Team's name, with * and ? as wildcards")
_TEXT = Pattern(r"[\s\S]{0,4096}", "at most 4,096 characters")
_QUANTITY = Pattern(
    r"[0-9]{1,15}(?:\.[0-9]{1,3})?(?:[KMGTPE]i|[mkMGTPE])?", 'a quantity such as "10", 500m or 4Gi'
)


class NamespaceTemplate(Model):
    name: Annotated[str, IDENTITY] = "${team}-${environment.slug}-${random(5)}"
    """Environments of one Team that get the same name share the namespace."""
    labels: Annotated[dict[str, str], AtMost(64), _TEXT] = Field(default={})
    """More labels. Their values may have variables."""
    annotations: Annotated[dict[str, str], AtMost(32), _TEXT] = Field(default={})
    """More annotations. Their values may have variables."""


class RegistryAccess(Model):
    enabled: bool = False
    """Copies a registry Secret into the namespace, and keeps it current."""
    secret_ref: SecretRef | None = None
    """A Secret of type kubernetes.io/dockerconfigjson in the product's namespace."""
    secret_name: Annotated[str, IDENTITY] = "registry"
    """The copy's name. It may have variables."""
    default_service_account_binding: bool = True
    """Makes it an image pull secret of the namespace's default account."""


class Quota(Model):
    hard: Annotated[dict[str, str], AtMost(64), _QUANTITY] = Field(default={})
    """As in a ResourceQuota."""


class EnvironmentTemplateSpec(Model):
    teams: Annotated[list[str], _TEAM_GLOB] = Field(default=["*"])
    """The Teams that may use it."""
    namespace: NamespaceTemplate = NamespaceTemplate()
    """The namespace that an Environment gets."""
    role: Annotated[str, TOKEN] = "admin"
    """The rights of its account and of the Team's people there: a key or a value of the PlatformSettings' `roles`."""
    registry_access: RegistryAccess = RegistryAccess()
    """Access to a private registry."""
    resource_quota: Quota | None = None
    """A ResourceQuota for the namespace."""
    on_start: Annotated[str, OneOf((CREATE, "none"))] = CREATE
    """Whether starting again makes a namespace that was purged anew."""
    on_stop: Annotated[str, OneOf((PURGE, KEEP))] = PURGE
    """What becomes of the namespace. An Environment goes by the value at its start."""


class EnvironmentTemplate(Resource):
    """What an Environment gets. While none is named `default`, one with every default serves under that name."""

    plural = "environmenttemplates"
    name_format = DNS_SUBDOMAIN
    columns = (
        Column("Teams", ".spec.teams"),
        Column("Role", ".spec.role"),
        Column("On stop", ".spec.onStop"),
        Column("Namespace", ".spec.namespace.name", wide=True),
    )

    spec: EnvironmentTemplateSpec = Field(default_factory=EnvironmentTemplateSpec)
    """The namespace, and what is put in it."""
