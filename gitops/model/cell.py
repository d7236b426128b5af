from typing import Annotated

from pydantic import Field

from gitops.model.base import Column, Model, Resource, SecretRef, condition_column
from gitops.model.constraints import FOLDER, IDENTITY, LABEL_KEY, Days, Range, Required
from gitops.model.status import Status


class CellRetention(Model):
    enabled: bool = False
    """Deletes the tenants' expired builds once an hour. It needs `apiTokenSecretRef`."""
    dry_run: bool = False
    """Makes each round only report what it would delete."""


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
    folder: Annotated[str, FOLDER] = ""
    """The cell borrows from the SharedClouds of this folder and of each above it."""
    api_token_secret_ref: SecretRef | None = None
    """A Secret in the Cell's namespace with the `username` and API `token` of a Jenkins user."""
    retention: CellRetention | None = None
    """Opts in to the retention round."""
    delete_removed_after: Annotated[str | None, Days()] = None
    """Deletes a job that left its bundle, or the folder of a tenant that left, with its history, after so many days."""


class RetentionReport(Model):
    at: str = ""
    """When the round began."""
    generation: int = 0
    """The generation of the Cell at that time."""
    dry_run: bool = False
    """Whether it only reported."""
    deleted: int = 0
    """How many builds it deleted, or in a dry run would have."""
    backlog: int = 0
    """How many expired builds it left for later rounds."""
    jobs: list[str] = Field(default=[])
    """The jobs that lost the most builds, each with how many."""
    failures: list[str] = Field(default=[])
    """What could not be read or deleted."""


class CellStatus(Status):
    tenants: int | None = None
    """How many tenants are placed here."""
    started_at: str | None = None
    """When its Jenkins last started, as far as it has been heard from."""
    supports: list[str] | None = None
    """What its runtime does for builds, such as `limits`. It is absent while the cell does not report."""
    limits_fault: str | None = None
    """Why the controller cannot give slots to limited builds here, although the runtime supports limits."""
    retention: RetentionReport | None = None
    """The last retention round."""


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
        condition_column("Reachable", "Reachable"),
        condition_column("Loaded", "Loaded"),
        condition_column("Message", "Ready", "message", wide=True),
    )

    spec: CellSpec = Field(default_factory=CellSpec)
    """The Jenkins controller and its capacity."""
