from typing import Annotated

from gitops.model.base import Column, Model, Resource, condition_column
from gitops.model.constraints import IDENTITY, LABEL_KEY, Range, Required
from gitops.model.status import Status


class CellSpec(Model):
    profile: Annotated[str, Required(), IDENTITY] = ""
    """Teams ask for a cell by this name."""
    jenkins_url: Annotated[str, Required()] = ""
    """The http or https address at which agent pods reach Jenkins."""
    config_label: Annotated[str, LABEL_KEY] = "jenkins-jenkins-config"
    """The label that the chart's sidecar watches: `<full name of the release>-jenkins-config`."""
    max_tenants: Annotated[int, Range(1, 1000)] = 10
    """How many tenants may be placed here. Lowering it moves nobody."""
    max_agents_per_tenant: Annotated[int, Range(0, 100_000)] = 0
    """How many agent pods each tenant may have at once. 0 is no cap."""
    evacuate: bool = False
    """Takes no new tenant, and moves the present ones as other cells have room."""


class CellStatus(Status):
    tenants: int | None = None
    """How many tenants are placed here."""


class Cell(Resource):
    """A Jenkins controller that hosts tenants. It lives in the namespace that Jenkins runs in."""

    plural = "cells"
    namespaced = True
    status_model = CellStatus
    columns = (
        condition_column("Ready", "Ready"),
        Column("Profile", ".spec.profile"),
        Column("Tenants", ".status.tenants", "integer"),
        Column("Max", ".spec.maxTenants", "integer"),
        Column("Evacuate", ".spec.evacuate", "boolean"),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: CellSpec = CellSpec()
    """The Jenkins controller and its capacity."""
