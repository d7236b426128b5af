"""The SharedClouds of a repo, offline."""

from gitops.features.clouds.objects import borrower_objects, capacity_objects, clouds_file
from gitops.features.clouds.offers import appraise, reaches
from gitops.features.policies.marks import marked
from gitops.features.policies.selection import cloud_rules
from gitops.model.diagnostics import Diagnostic
from gitops.model.shared_cloud import SharedCloud, SharedCloudStatus
from gitops.objects import Json
from gitops.repo.repository import Repository
from gitops.sync.facts import RepoFacts


def offer_clouds(repository: Repository, facts: RepoFacts) -> list[Diagnostic]:
    """Fills `facts.cloud_statuses` as the reconciler would."""
    found: list[Diagnostic] = []
    for cloud, manifest in repository.of_kind(SharedCloud):
        if not facts.faults(manifest):
            appraisal = appraise(cloud, facts)
            facts.cloud_statuses[cloud.name] = SharedCloudStatus(offer=appraisal.offer)
            found += map(manifest.locate, [*appraisal.problems, *appraisal.warnings])
    return found


def cloud_objects(repository: Repository, facts: RepoFacts) -> tuple[list[Json], list[Diagnostic]]:
    """All but the cells' Secrets."""
    cells, objects = [(cell, facts.holder(cell.metadata.namespace)) for cell in facts.cells], []
    for name, status in facts.cloud_statuses.items():
        if offer := status.offer:
            namespace, *others = capacity_objects(name, offer)
            objects += [marked(namespace, cloud_rules(offer.teams, facts), None), *others]
            for cell, owner in cells:
                objects += (
                    borrower_objects(name, offer, cell.key, may_lease=True)
                    if reaches(offer, cell, owner)
                    else []
                )
    found: list[Diagnostic] = []
    for cell, owner in cells:
        file, problems = clouds_file(cell, owner, facts.cloud_statuses)
        objects += filter(None, [file])
        found += map(repository.manifests["Cell", cell.key].locate, problems)
    return objects, found
