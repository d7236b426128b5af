"""One misspelt variable in a catalog item does not take an agent from every tenant unasked."""

from tests.support.repos import CELL, bundle, dump, settings, template, tenant
from tests.support.waiting import eventually

ITEM, TEAMS = "catalog/pod-templates/maven.yaml", ("payments", "search")


def test_a_broken_catalog_item_waits_for_approval(platform):
    files = CELL | {"settings.yaml": settings(holdTemplateLoss=1), ITEM: dump([template("maven", "maven:3")])}
    for name in TEAMS:
        files |= tenant(name) | {f"composed/{name}.yaml": bundle(name, {"itemRef": {"name": "maven"}})}
    platform.push(files)
    images = platform.images()

    platform.push({ITEM: dump([template("maven", "maven:${tga}")])})
    repo, held = platform.config_repo(), [f"PodTemplates {name} (maven)" for name in TEAMS]
    assert (repo.reason, repo.status["heldDeletions"], platform.images()) == ("DeletionHeld", held, images)
    # When git was last read comes with the next renewal of the Lease.
    eventually(lambda: "It is not known" not in platform.cli("status", code=1).stdout)
    shown = " ".join(platform.cli("status", code=1).stdout.split())
    assert "Git and the cluster differ; template loss in 2 Teams held" in shown
    assert "Team search is held: git would take pod templates from it (maven)" in shown
    platform.cli("status", "search", "--wait", "--timeout", "1s", code=1)

    approved = platform.cli("approve").stdout
    assert "  payments (maven)\n" in approved
    eventually(lambda: platform.config_repo().is_ready and platform.images() != images)
    assert platform.config_repo().status["heldDeletions"] == []
    eventually(lambda: "Approved the held loss of pod templates" in platform.cli("history").stdout)
    history = platform.cli("history", "search").stdout
    assert "A loss of pod templates was held for approval" in history
