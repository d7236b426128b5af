import re

import pytest

from tests.support.repos import ROOT, Offline, settings

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_manifests_are_valid(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for example in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL):
        if "apiVersion" not in example:
            listed = {"s.yaml": settings(pipelineTemplates=["example"])}
            assert Offline({"catalog/pipeline-templates/example.yaml": example}, listed).codes == []
        assert [
            error for error in Offline({"example.yaml": example}).errors if error[0] != "BundleInputNotFound"
        ] == []
