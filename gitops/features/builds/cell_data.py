"""What a tenant's file tells its cell about concurrency."""

import hashlib
import json

from gitops.features.cells.runtime_data import as_json
from gitops.model.team import ConcurrencyLimit, Pipelines, Team


def digest_of(limit: ConcurrencyLimit) -> str:
    return hashlib.sha256(json.dumps([limit.name, limit.jobs]).encode()).hexdigest()[:12]


def for_the_cell(team: Team) -> dict[str, str]:
    """The data in the tenant's file. No maximum is in it, so a change of one reloads no cell."""
    pipelines, data = team.spec.pipelines or Pipelines(), {}
    if limits := pipelines.concurrency_limits:
        data[f"limits.{team.name}"] = as_json(
            [{"name": each.name, "jobs": each.jobs, "digest": digest_of(each)} for each in limits]
        )
    if pipelines.concurrency != "allow":
        data[f"concurrency.{team.name}"] = pipelines.concurrency
    return data
