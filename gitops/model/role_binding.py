from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Resource, Subject
from gitops.model.constraints import DNS_LABEL, DNS_SUBDOMAIN, JOB_GLOB, AtMost, OneOf, Required

VIEWER = "viewer"


class TenantScope(Model):
    name: Annotated[str, Required(), DNS_LABEL] = ""
    """The Team."""
    jobs: Annotated[list[str] | None, AtMost(64), JOB_GLOB] = None
    """The jobs, named without the tenant's folder. Left out, it is all of them."""


class Scope(Model):
    tenants: Annotated[list[TenantScope], Required(), AtMost(256)] = Field(default=[])
    """The tenants that the grant covers."""


class RoleBindingSpec(Model):
    role_ref: Annotated[str, Required(), OneOf((VIEWER, "developer", "admin"))] = ""
    """A viewer sees the jobs. The other two may also start them."""
    subjects: Annotated[list[Subject], Required()] = Field(default=[])
    """Who gets the grant. For them it replaces what belonging to the Team would give."""
    scope: Scope = Scope()
    """What it covers."""


class VarroaRoleBinding(Resource):
    """Which of a tenant's jobs some people see and start through varroa-gitops. Jenkins does not read it."""

    plural = "varroarolebindings"
    name_format = DNS_SUBDOMAIN
    columns = (
        Column("Role", ".spec.roleRef"),
        Column("Tenants", ".spec.scope.tenants[*].name"),
    )

    spec: RoleBindingSpec = Field(default_factory=RoleBindingSpec)
    """The grant."""
